"""Sessions and asks in brief, as HTML."""

from markupsafe import Markup

from pinard_bot.web.pages.lanes import status_of
from pinard_bot.web.pages.markup import (
    Outcome,
    badge,
    buttons_html,
    h,
    joined,
    moment,
    outcome_html,
    part_html,
    plain,
    session_path,
)
from pinard_core.features.freeze.model import HOLD as FREEZE
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.sessions import Session, Status
from pinard_core.model.text import clip, headline, plural
from pinard_core.model.titles import titled

# What a tile holds, as lines and characters: of one part, of all together, and of a part that it cuts.
_PART_ROOM = (12, 400)
_CARD_ROOM = (20, 900)
_GLIMPSE = (4, 160)
_CLOSED = badge("Closed", "neutral")
_NEWS_ROOM = 140


def status_badge(session: Session) -> Markup:
    return badge(*status_of(session))


def name_of(session: Session) -> str:
    if session.conducts:
        return "Conductor" if session.post == "regisseur" else f"Conductor of {session.parcelle}"
    return session.title or session.id


def news_of(session: Session) -> str:
    held = session.status is Status.WAITING
    # A freeze has its banner.
    holds = "\n".join(sentence for hold, sentence in session.holds.items() if hold != FREEZE)
    return titled(holds if held else session.detail or session.progress, session.names)


def fits_a_tile(card: Card) -> bool:
    """Whether a tile can show all of the card. Only then may it offer the card's buttons."""
    texts = [part.text for part in card.parts]
    parts_fit = all(_fits(part.text, _PART_ROOM) and not part.images for part in card.parts)
    return parts_fit and _fits("\n".join(texts), _CARD_ROOM)


def _fits(text: str, room: tuple[int, int]) -> bool:
    lines, characters = room
    return len(text) <= characters and len(text.splitlines()) <= lines


def tile(session: Session, asked: Markup | None = None, *, decided: bool = False) -> Markup:
    """A session, with what it asks or else its latest news. A decided tile only holds its ask's place."""
    news = news_of(session) or ("" if session.busy else plain(headline(session.summary, _NEWS_ROOM)))
    place = session.vigne if session.parcelle == session.vigne else f"{session.vigne} / {session.parcelle}"
    request, usd = session.merge_request, session.usage.usd
    return h(
        "article.tile",
        h(".line", _CLOSED if decided else status_badge(session), moment(session.since)),
        h("h3", h("a", name_of(session), href=session_path(session.id))),
        asked or (news and h("p", headline(news, _NEWS_ROOM))),
        h(
            ".line",
            h("span.chip", place),
            h("span.grow", f"{session.started_by} ·\N{NO-BREAK SPACE}{session.agent}"),
            request and h("span", f"#{request.seen.number}"),
            None if usd is None else h("span", f"${usd:.2f}"),
        ),
        data_session=None if decided else session.id,
        data_status=None if decided else session.status,
        data_decided=decided,
    )


def ask_tile(ask: Ask, card: Card, source: str, outcome: Outcome | None = None) -> Markup:
    """An ask that no session's tile shows, such as a plan, an incident or a suggestion."""
    return h(
        "article.tile",
        h(".line", _CLOSED if outcome else badge("Open ask", "attention"), moment(ask.created_at)),
        source and h("h3", h("a", source, href=session_path(ask.session))),
        asked_html(ask, card, "/asks", outcome=outcome),
        ask.vigne and h(".line", h("span.chip", ask.vigne)),
        data_decided=bool(outcome),
    )


def asked_html(
    ask: Ask, card: Card, whole_at: str, others: int = 0, outcome: Outcome | None = None
) -> Markup:
    """An ask's card on a tile: all of it with its buttons, or its beginning with a link to `whole_at`."""
    if outcome and fits_a_tile(card):
        body = joined((map(part_html, card.parts), outcome_html(outcome, card.buttons)))
    elif outcome:
        body = part_html(_glimpse(card.parts[0])) + outcome_html(outcome, (Button(label="Read", action=""),))
    elif fits_a_tile(card):
        body = joined((map(part_html, card.parts), buttons_html(card.buttons)))
    else:
        whole = h("a.button", "Read it all", href=whole_at)
        diff = ask.policy.shows_diff and h("a.button", "View diff", href=session_path(ask.session, "diff"))
        body = joined((part_html(_glimpse(card.parts[0])), h(".buttons", whole, diff or None)))
    seen = f"Seen by {', '.join(ask.seen_by)}" if ask.seen_by else ""
    return h(
        ".asked",
        # The tile has the session's title already.
        h("h4", card.title.removesuffix(f": {ask.called}")),
        body,
        [h("small", note) for note in (seen, ask.handling.note) if note],
        h("a.more", f"And {plural(others, 'more ask')}", href=whole_at) if others else None,
    )


def _glimpse(part: Part) -> Part:
    lines, characters = _GLIMPSE
    text = clip("\n".join(part.text[: characters + 1].splitlines()[:lines]), characters)
    cut = text != part.text.rstrip("\n") and not text.endswith("…")
    return part.but(text=f"{text}\n…" if cut else text, images=())


def conductor_tile(session: Session) -> Markup:
    return h(
        "a.conductor",
        h("strong", name_of(session)),
        status_badge(session),
        href=session_path(session.id),
        data_session=session.id,
        data_status=session.status,
    )
