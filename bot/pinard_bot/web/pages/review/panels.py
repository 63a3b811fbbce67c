"""What stands around the diff, as HTML: the choice of views, the evidence, and the bar with Approve."""

from collections.abc import Callable, Iterable

from markupsafe import Markup

from pinard_bot.web.pages.buttons import why_barred
from pinard_bot.web.pages.checks import checks_verdict
from pinard_bot.web.pages.markup import badge, h, joined
from pinard_bot.web.pages.review.files import counts_html
from pinard_bot.web.pages.review.shown import Shown, is_current, is_merged, proposed, why_not_approvable
from pinard_core.features.merges.asks import NEEDS_APPROVAL
from pinard_core.features.merges.model.words import approval_parts
from pinard_core.model.asks import Ask, ask_card
from pinard_core.model.cards import Card
from pinard_core.model.forge import Note
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural
from pinard_core.model.workspaces.diffs import Diff

_NOTHING = Markup()

FILTER = h(
    "form", h("input", type="search", placeholder="Filter files", aria_label="Filter files", data_key="/")
)
# The browser fills in the list, and sends what the server has worded by the hidden form.
REQUEST_FORM = h(
    "form.review-request",
    h("h2", "Request changes"),
    h(".review-drafts"),
    h(
        "textarea",
        rows=3,
        aria_label="Overall comment",
        placeholder="Anything to say of the change as a whole?",
    ),
    h("p.diff-trouble", role="alert"),
    h(
        ".buttons",
        h("small.grow", "It all goes to the agent as one message."),
        h("button.button", "Close", type="button", data_request=True),
        h("button.button.primary", "Send to the agent"),
    ),
    hidden=True,
) + h("form.review-send", h("textarea", name="text"), h("button"), hidden=True)
REQUEST_BUTTON = h("button.button", "Request changes", h("span.count"), data_request=True)


def views_html(shown: Shown, session: Session) -> Markup:
    """Links to the whole commit, what is new in it, and the work in progress."""
    whole = shown._replace(commit=shown.commit or proposed(session), since="")

    def link(words: str, view: Shown) -> Markup:
        return h("a", words, href=view.address, aria_current="page" if view == shown else None)

    # Only the browser knows of the last look.
    last_look = h("a", "Since your last look", data_last_look=True, hidden=True)
    links = (
        link(f"All of {whole.commit[:8]}", whole),
        link(f"New since {shown.since[:8]}", shown) if shown.since else last_look,
        None if is_merged(session) and shown.commit else link("Work in progress", whole._replace(commit="")),
    )
    return joined(links) if whole.commit else _NOTHING


def totals_html(shown: Shown, diff: Diff) -> Markup:
    words = f"{plural(diff.file_count, 'file')} changed" if diff.file_count else "No changes."
    refresh = None if shown.commit else h("a.button.quiet", "Refresh", href=shown.address)
    return joined((h("span", words), counts_html(diff.added, diff.removed), refresh))


def trouble_html(shown: Shown, reason: str) -> Markup:
    whole = shown._replace(since="")
    return h(
        "p.diff-trouble",
        f"Pinard cannot tell what is new. {reason} " if shown.since else f"{reason} ",
        h("a", "See the whole change" if shown.since else "Try again", href=whole.address),
        role="alert",
    )


def evidence_card(shown: Shown, session: Session, ask: Ask | None, actor: Actor) -> Card | None:
    """The merge card of the commit on the screen, less what the page shows better, and less Approve."""
    request = session.merge_request
    if not (request and is_current(shown, session)):
        return None
    found = request.inspection
    on_the_page = (found.files, *found.since) if found else ()
    card = ask_card(ask) if ask else Card(parts=approval_parts(session, request))
    # Those that evidence adds, such as Dismiss. None of them approves.
    offered = [name for name in ask.variants if actor.may(ask.options[name].role)] if ask else []
    return Card(
        parts=tuple(part for part in card.parts if part not in on_the_page),
        buttons=tuple(button for button in card.buttons if button.action.rpartition(":")[2] in offered),
    )


def notes_html(notes: Iterable[Note], redact: Callable[[str], str]) -> Markup:
    """A list of the notes, each of which leads to its line. The browser puts a copy there."""
    return joined(
        h(
            "a.review-note",
            h("strong", note.label),
            h("code", f"{redact(note.path)}:{note.line}" if note.line else redact(note.path)),
            h("span.text", redact(note.text)),
            href="#",
            data_path=redact(note.path),
            data_line=note.line,
            data_tone=note.tone,
        )
        for note in notes
    )


def news_html(shown: Shown, session: Session, opened_at: str) -> Markup:
    """Says that something else would merge now. `opened_at` is what would have when the page opened."""
    head = proposed(session)
    if not head or is_current(shown, session) or (not shown.commit and head == opened_at):
        return _NOTHING
    newest = Shown(session.id, session.target, head)
    whole = h("a", "See the whole change", href=newest.address)
    if not shown.commit:
        return joined((h("strong", f"Commit {head[:8]} is ready to read."), whole))
    if head == shown.commit:
        return joined((h("strong", f"It now merges into {session.target}."), whole))
    difference = newest._replace(since=shown.commit)
    return joined(
        (
            h("strong", f"There is a newer commit, {head[:8]}."),
            h("a", "See what is new", href=difference.address),
            whole,
        )
    )


def status_html(shown: Shown, session: Session, ask: Ask | None, card: Card | None) -> Markup:
    """The bar's few words: the checks, and how many warnings the evidence has."""
    words = None if ask else h("span", why_not_approvable(shown, session))
    if not card:
        return joined(words)
    verdict, tone = checks_verdict(session.request.seen.pipeline)
    checks = badge(f"Checks {verdict.lower()}", tone)
    warnings = sum(part.text.count("⚠") for part in card.parts)
    warned = h("a", badge(plural(warnings, "warning"), "attention"), href="#evidence") if warnings else None
    loose = session.request.uncommitted
    left_out = badge(f"{plural(loose, 'uncommitted file')} left out", "attention") if loose else None
    return joined((checks, warned, left_out, words))


def approve_html(shown: Shown, session: Session, ask: Ask | None, actor: Actor) -> Markup:
    """The button, which names the commit on the screen. Only an ask about that commit makes it work."""
    if not shown.commit or is_merged(session) or not actor.may(NEEDS_APPROVAL.options["approve"].role):
        return _NOTHING
    if ask and (reason := why_barred(actor, ask, session)):
        return h("small", reason)
    label = "Approve and merge ", h("code", shown.commit[:8])
    if not ask:
        return h("button.button", label, disabled=True)
    return h("form", h("button.button.primary", label), data_action=f"decide:{ask.id}:approve")
