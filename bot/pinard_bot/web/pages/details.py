"""What a session's page says of its record, as HTML."""

from markupsafe import Markup

from pinard_bot.model.cards import session_card
from pinard_bot.web.pages.markup import (
    badge,
    buttons_html,
    draft,
    empty,
    facts,
    h,
    joined,
    moment,
    outside_link,
)
from pinard_bot.web.pages.tiles import name_of, news_of, status_badge
from pinard_core.model.forge import Checks, Pipeline
from pinard_core.model.sessions import Session

_CHECKS = {
    Checks.NONE: ("No checks", "neutral"),
    Checks.RUNNING: ("Running", "busy"),
    Checks.PASSED: ("Passed", "good"),
    Checks.FAILED: ("Failed", "bad"),
}
_UNREPORTED = "Not reported"


def heading(session: Session, *, steers: bool) -> Markup:
    buttons = tuple(
        button.but(label="Interrupt") if button.action.startswith("interrupt:") else button
        for button in session_card(session).buttons
        # The page has a tab for that.
        if not button.action.startswith("diff:")
    )
    news = news_of(session)
    about = h(
        ".about",
        h("h1", name_of(session)),
        h(".line", status_badge(session), moment(session.since), h("code", session.id)),
        news and h("p.text.muted", news),
    )
    return about + buttons_html(buttons if steers else ())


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
        "Checks": request and _pipeline(request.seen.pipeline),
        "Agent": session.driver,
        "Started by": session.started_by,
        "Started": moment(session.created_at, clock=True),
        "Saved work": session.saved_ref and h("code", session.saved_ref),
    }
    cost = {
        "Cost": _UNREPORTED if usage.usd is None else f"${usage.usd:.2f}",
        "Tokens": _UNREPORTED if usage.tokens is None else f"{usage.tokens:,}",
    }
    return joined((h(".panel", facts({**work})), h(".panel", facts({**cost}))))


def checks(session: Session) -> Markup:
    if not (request := session.merge_request):
        return empty("No merge request yet", "Pinard opens one when a turn ends with new commits.")
    seen = request.seen
    rows = {
        "Merge request": outside_link(f"#{seen.number} {seen.title}", seen.url),
        "State": f"{seen.state.capitalize()}{', a draft' if seen.draft else ''}",
        "Commit": h("code", seen.head[:12]),
        "Checks": _pipeline(seen.pipeline),
        "Failures in a row": str(request.failures or ""),
        "Conflict": badge("With its target", "bad") if seen.conflict else None,
        "Open discussions": str(seen.unresolved_discussions or ""),
        "Approved on the forge": ", ".join(seen.approvers),
        "Changes requested": ", ".join(seen.objectors),
        "Approved in Pinard": request.approval and request.approval.by,
        "The forge refused": request.refusal,
        "After the merge": seen.target_pipeline and _pipeline(seen.target_pipeline),
        "Tags": [_pipeline(pipeline) for pipeline in seen.tag_pipelines],
        "Warning": "The forge did not answer, so this may be out of date." if request.stale else "",
    }
    return h(".panel", facts({**rows}))


def _pipeline(pipeline: Pipeline) -> Markup:
    link = outside_link(pipeline.name or "Pipeline", pipeline.url) if pipeline.url or pipeline.name else None
    state = badge("Not run", "attention") if pipeline.blocked else badge(*_CHECKS[pipeline.checks])
    return h("span.line", state, link)


def composer(session: Session) -> Markup:
    send = f"send:{session.id}"
    # A form of its own, so that it leaves a half-written message alone.
    interrupt = h("form", id="interrupt", data_action=f"interrupt:{session.id}", hidden=True)
    return interrupt + h(
        "form",
        draft(send, rows=2, aria_label="Message", placeholder="Write to the agent", data_key="/"),
        h(
            ".buttons",
            h("small.grow", "Send waits for the turn to end. BTW is answered at once, on the side."),
            h("button.button.quiet", "Interrupt", form="interrupt"),
            h("button.button", "BTW", data_action=f"btw:{session.id}"),
            h("button.button.primary", "Send"),
        ),
        data_action=send,
    )
