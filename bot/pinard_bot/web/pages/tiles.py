"""Sessions in brief: their lanes on the board, the filter, and their tiles as HTML."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum

from markupsafe import Markup

from pinard_bot.model.cards import status_words
from pinard_bot.web.pages.markup import badge, h, moment, session_path
from pinard_core.model.asks import Ask
from pinard_core.model.sessions import Session, Status
from pinard_core.model.text import headline


class Lane(Enum):
    PERSON = "Needs a person"
    WORKING = "Working"
    REVIEW = "In review"
    DONE = "Done"


_RESTING = (Status.IDLE, Status.PARKED)
_IN_REVIEW = (
    Status.CI_RUNNING,
    Status.CI_FAILED,
    Status.CONFLICT,
    Status.DRAFT,
    Status.REVIEWING,
    Status.MERGING,
)
_ENDING = (Status.MERGED, Status.MR_CLOSED, Status.STOPPING)


def holding_up(session: str, asks: Collection[Ask]) -> list[Ask]:
    """The asks that the session waits for. One that can only be acknowledged is just news."""
    own = (ask for ask in asks if ask.session == session and ask.policy.priority != "info")
    return [ask for ask in own if set(ask.options) != {"ack"}]


def lane_of(session: Session, *, asked: bool) -> Lane:
    if session.ended:
        return Lane.DONE
    status = session.status
    if asked or status.needs_a_person or status in _RESTING:
        return Lane.PERSON
    return Lane.DONE if status in _ENDING else Lane.REVIEW if status in _IN_REVIEW else Lane.WORKING


def rank(session: Session, lane: Lane) -> tuple[bool, float]:
    """The longest wait for a person comes first. Elsewhere the newest does, and work moves no tile."""
    if lane is Lane.PERSON:
        return session.status in _RESTING, session.since.timestamp()
    return False, -(session.since if lane is Lane.DONE else session.created_at).timestamp()


@dataclass(frozen=True)
class Filter:
    words: str = ""
    project: str = ""
    parcelle: str = ""

    def admits(self, session: Session) -> bool:
        if self.project not in ("", session.vigne) or self.parcelle not in ("", session.parcelle):
            return False
        if not self.words:
            return True
        text = (
            f"{session.id} {session.title} {session.branch} {session.driver} {session.started_by}".casefold()
        )
        return all(word in text for word in self.words.casefold().split())


def status_badge(session: Session) -> Markup:
    return badge(*status_words(session))


def name_of(session: Session) -> str:
    if session.conducts:
        return "Conductor" if session.post == "regisseur" else f"Conductor of {session.parcelle}"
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
