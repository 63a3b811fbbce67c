"""Sessions in brief, as HTML."""

from collections.abc import Sequence

from markupsafe import Markup

from pinard_bot.model.cards import status_words
from pinard_bot.web.pages.markup import badge, h, moment, session_path
from pinard_core.model.asks import Ask
from pinard_core.model.sessions import Session, Status
from pinard_core.model.text import headline


def status_badge(session: Session) -> Markup:
    return badge(*status_words(session))


def name_of(session: Session) -> str:
    if session.conducts:
        return "Régisseur" if session.post == "regisseur" else f"Maître of {session.parcelle}"
    return session.title or session.id


def news_of(session: Session) -> str:
    held = session.status is Status.WAITING
    return "\n".join(session.holds.values()) if held else session.detail or session.progress


def tile(session: Session, asks: Sequence[Ask]) -> Markup:
    news = news_of(session) or ("" if session.busy else session.summary)
    place = session.vigne if session.parcelle == session.vigne else f"{session.vigne} / {session.parcelle}"
    request, usd = session.merge_request, session.usage.usd
    return h(
        "a.tile",
        h(".line", status_badge(session), moment(session.since)),
        h("h3", name_of(session)),
        h("p.asked", headline(asks[0].title, 140)) if asks else news and h("p", headline(news, 140)),
        h(
            ".line",
            h("span.chip", place),
            h("span.grow", session.agent),
            request and h("span", f"#{request.seen.number}"),
            None if usd is None else h("span", f"${usd:.2f}"),
        ),
        href=session_path(session.id),
        title=session.id,
        data_session=session.id,
        data_status=session.status,
    )


def conductor_tile(session: Session) -> Markup:
    return h(
        "a.conductor",
        h("strong", name_of(session)),
        status_badge(session),
        href=session_path(session.id),
        data_session=session.id,
        data_status=session.status,
    )
