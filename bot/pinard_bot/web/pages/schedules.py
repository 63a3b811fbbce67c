"""A schedule's card: when it runs, in words, and what became of its last runs."""

from collections.abc import Callable, Mapping

from markupsafe import Markup

from pinard_bot.web.pages.markup import badge, buttons_html, h, moment, session_path
from pinard_core.config.cron import in_words
from pinard_core.features.schedules.model import Outcome, PastRun, ScheduleState, outlook
from pinard_core.model.cards import Button, Card, Tone
from pinard_core.model.titles import titled

_OUTCOMES: dict[Outcome, tuple[str, Tone]] = {
    "started": ("Running", "busy"),
    "finished": ("Finished", "good"),
    "stopped": ("Stopped", "neutral"),
    "failed": ("Failed", "bad"),
    "skipped": ("Skipped", "attention"),
}


def standing(state: ScheduleState) -> tuple[str, Tone]:
    """The schedule in a word or three. It is green only if its last run was seen to finish."""
    if state.command_running:
        return _OUTCOMES["started"]
    if state.requested_by or state.deferred:
        return "A run is queued", "busy"
    if not state.runs:
        return "No run listed" if state.last_run else "Not run yet", "neutral"
    words, tone = _OUTCOMES[outcome := state.runs[0].outcome]
    return words if outcome == "started" else f"Last run {words.lower()}", tone


def schedule_html(state: ScheduleState, titles: Mapping[str, str], clean: Callable[[Card], Card]) -> Markup:
    """`titles` has those of its sessions, by id."""
    switch = "pause" if state.enabled else "resume"
    buttons = (
        Button(label="Run now", action=f"schedule:{state.name}:run"),
        Button(label=switch.title(), action=f"schedule:{state.name}:{switch}"),
    )
    card = clean(Card(title=state.title, buttons=buttons))
    timing = h("span", f"{in_words(state.cron)} ({state.timezone})", title=state.cron)
    coming = "Runs once " if state.once else "Next run "
    project = state.project and h("span.chip", state.project)
    runs = [_run(run, titles) for run in state.runs]
    return h(
        "article.card.schedule",
        h(".line", h("h3", state.name), project, badge(*standing(state))),
        h("p.text", card.title),
        h("p.muted", timing, " · ", (coming, moment(state.next_run)) if state.next_run else outlook(state)),
        h("ol.runs", runs, aria_label="Last runs") if runs else None,
        buttons_html(card.buttons),
        data_schedule=state.name,
    )


def _run(run: PastRun, titles: Mapping[str, str]) -> Markup:
    link = run.session and h("a", titles.get(run.session, "Its session"), href=session_path(run.session))
    reason = titled(run.reason.removeprefix(f"{run.session}: "), _names(run, titles))
    return h(
        "li",
        badge(*_OUTCOMES[run.outcome]),
        h("span.grow", link, reason and h("p.muted", reason)),
        moment(run.at),
    )


def _names(run: PastRun, titles: Mapping[str, str]) -> dict[str, str]:
    return {id: "this run" if id == run.session else f"“{title}”" for id, title in titles.items()}
