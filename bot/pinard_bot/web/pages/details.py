"""What a session's page says of its record, as HTML."""

from collections.abc import Callable

from markupsafe import Markup

from pinard_bot.model.cards import session_card
from pinard_bot.web.pages.checks import checks_verdict
from pinard_bot.web.pages.markup import (
    Child,
    badge,
    buttons_html,
    draft,
    empty,
    facts,
    h,
    joined,
    moment,
    outside_link,
    part_html,
)
from pinard_bot.web.pages.tiles import name_of, news_of, status_badge
from pinard_core.features.merges.model.words import merged_card
from pinard_core.model.cards import Card, Tone
from pinard_core.model.forge import MergeRequest, Pipeline
from pinard_core.model.sessions import Session
from pinard_core.model.titles import titled

_STATES = {"open": ("Open", "busy"), "merged": ("Merged", "good"), "closed": ("Closed", "neutral")}
_UNREPORTED = "Not reported"


def heading(session: Session, *, steers: bool) -> Markup:
    buttons = tuple(
        button.but(label="Interrupt") if button.action.startswith("interrupt:") else button
        for button in session_card(session).buttons
        # The page has a tab for that.
        if not button.action.startswith("diff:")
    )
    if (request := session.merge_request) and request.seen.state == "merged":
        buttons += merged_card(session, request).buttons
    news = titled(news_of(session), session.names)
    about = h(
        ".about",
        h("h1", name_of(session), title=name_of(session)),
        h(".line", status_badge(session), moment(session.since)),
        data_busy=session.busy,
    )
    return about + buttons_html(buttons if steers else ()) + joined(news and h("p.news", news, tabindex=0))


def summary(session: Session) -> Markup:
    usage, request = session.usage, session.merge_request
    issue = session.issue_url or session.issue
    work = {
        "Project": session.vigne,
        "Workstream": ""
        if session.post == "regisseur" or session.parcelle == session.vigne
        else session.parcelle,
        "Branch": session.branch and h("code", session.branch),
        "Target": session.target and h("code", session.target),
        "Issue": outside_link(f"#{session.issue or ''}", session.issue_url) if issue else None,
        "Checks": request and badge(*checks_verdict(request.seen.pipeline)),
        "Agent": session.driver,
        "Started by": session.started_by,
        "Started": moment(session.created_at, clock=True),
        "Saved work": session.saved_ref and h("code", session.saved_ref),
    }
    cost = {
        "Cost": _UNREPORTED if usage.usd is None else f"${usage.usd:.2f}",
        "Tokens": _UNREPORTED if usage.tokens is None else f"{usage.tokens:,}",
    }
    return facts({**work}) + facts({**cost})


def checks(session: Session, clean: Callable[[Card], Card]) -> Markup:
    """The merge request as Pinard last saw it: its verdicts, and then the evidence for its commit."""
    if not (request := session.merge_request):
        return empty("No merge request yet", "Pinard opens one when a turn ends with new commits.")
    seen = request.seen
    state = badge("Draft", "neutral") if seen.draft and seen.state == "open" else badge(*_STATES[seen.state])
    way = h("p", h("code", seen.head[:8]), " into ", h("code", seen.target or session.target))
    top = h("header", h("h2", outside_link(f"#{seen.number} {seen.title}", seen.url)), h(".line", state, way))
    evidence = clean(Card(parts=tuple(part for each in request.evidence_now.values() for part in each.parts)))
    return joined(
        (
            h("section.verdicts", top, _verdicts(request)),
            evidence.parts and h("section.verdicts", [h("", part_html(part)) for part in evidence.parts]),
        )
    )


def _verdicts(request: MergeRequest) -> list[Markup]:
    seen, after = request.seen, request.seen.target_pipeline
    stale = "The forge did not answer, so this may be out of date." if request.stale else ""
    failures = f"{request.failures} in a row" if request.failures > 1 else ""
    rows: list[tuple[str, Tone, Child]] = [
        ("Warning", "attention", stale),
        ("Checks", checks_verdict(seen.pipeline)[1], _pipeline(seen.pipeline)),
        ("Failures", "bad", failures),
        ("Conflict", "bad", "With its target" if seen.conflict else ""),
        *(("In the way", "attention", blocker) for blocker in seen.blockers),
        ("Open discussions", "attention", str(seen.unresolved_discussions or "")),
        ("Changes requested", "bad", ", ".join(seen.objectors)),
        ("Approved on the forge", "good", ", ".join(seen.approvers)),
        ("Approved in Pinard", "good", request.approval.by if request.approval else ""),
        ("The forge refused", "bad", request.refusal),
        *(("After the merge", checks_verdict(run)[1], _pipeline(run)) for run in filter(None, [after])),
        *(("Tag", checks_verdict(run)[1], _pipeline(run)) for run in seen.tag_pipelines),
    ]
    return [
        h(".verdict", h("strong", name), h("", said), data_tone=tone) for name, tone, said in rows if said
    ]


def _pipeline(pipeline: Pipeline) -> Markup:
    link = outside_link(pipeline.name or "Pipeline", pipeline.url) if pipeline.url or pipeline.name else None
    return h("span.line", badge(*checks_verdict(pipeline)), link)


def composer(session: Session) -> Markup:
    send = f"send:{session.id}"
    # A form of its own, so that it leaves a half-written message alone.
    interrupt = h("form", id="interrupt", data_action=f"interrupt:{session.id}", hidden=True)
    return interrupt + h(
        "form",
        draft(send, rows=2, aria_label="Message", placeholder="Write to the agent", data_key="/"),
        h(
            ".buttons",
            h("small.grow", "Send waits for the turn to end. BTW is answered at once."),
            h("button.button.quiet", "Interrupt", form="interrupt"),
            h("button.button", "BTW", data_action=f"btw:{session.id}"),
            h("button.button.primary", "Send"),
        ),
        data_action=send,
    )
