"""One session: what it waits for, a tab of its work, and the means to steer it."""

from markupsafe import Markup
from nicegui import ui

from pinard_bot.web.pages import details
from pinard_bot.web.pages.asks import session_asks
from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.history.entries import Place, conversation, timeline
from pinard_bot.web.pages.history.pending import QueuedMessages, RunningTurn
from pinard_bot.web.pages.history.stream import Stream
from pinard_bot.web.pages.markup import h, joined, session_path
from pinard_bot.web.pages.regions import Region, box
from pinard_bot.web.pages.review.tab import ReviewTab
from pinard_bot.web.pages.terminal_view import terminal_view
from pinard_bot.web.pages.tiles import name_of
from pinard_core.features.merges.model.batches import MERGE_CARD
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session

_TABS = ("conversation", "timeline", "diff", "checks", "terminal")
_NEED_A_REPOSITORY = ("diff", "checks")


def tabs_of(session: Session) -> list[str]:
    return [tab for tab in _TABS if not (session.conducts and tab in _NEED_A_REPOSITORY)]


class SessionPage:
    def __init__(self, page: Page, session: Session, tab: str, before: Place | None) -> None:
        self._page, self._session = page, page.redacted(session)
        self._checks: Region | None = None
        self._summary: Region | None = None
        ui.page_title(f"{name_of(self._session)} · Pinard")
        with box("header.session-head"):
            self._heading = Region(".heading")
            Region("nav.tabs", _tabs(session, tab))
        wide, talks = tab in ("diff", "terminal"), tab == "conversation"
        with box(".split" + ".whole" * wide + ".follows" * talks):
            with box(".stack"):
                if talks and not before:
                    self._conversation()
                else:
                    # The Diff tab has an Approve of its own, which is bound to the commit that it shows.
                    left_out = MERGE_CARD if tab == "diff" else ""
                    session_asks(page, session.id, lambda ask: ask.kind != left_out, folded=True)
                    self._tab(tab, before)
            if not wide:
                self._summary = Region("aside.session-facts")
        self._draw()
        page.on_change(self._changed)

    def _conversation(self) -> None:
        """The latest part. It is read at its end, so what the session waits for stands there."""
        page, session = self._page, self._session
        stream = Stream(page, session, conversation, None)
        # Above the running turn, which a tall merge card would push out of sight.
        session_asks(page, session.id, lambda ask: not _holds_up_a_turn(ask))
        running = RunningTurn(page, session)
        queued = QueuedMessages(page, session)
        session_asks(page, session.id, _holds_up_a_turn)
        stream.listeners += (running.hear, queued.hear)
        if page.steers:
            Region(".composer", details.composer(session))
        toast = page.show_answer

        def answered(id: str, card: Card) -> None:
            queued.look()
            toast(id, card)

        page.show_answer = answered

    def _tab(self, tab: str, before: Place | None) -> None:
        page, session = self._page, self._session
        match tab:
            case "conversation":
                Stream(page, session, conversation, before)
            case "timeline":
                Stream(page, session, timeline, before)
            case "diff":
                ReviewTab(page, session)
            case "checks":
                self._checks = Region(".stack")
            case "terminal":
                terminal_view(page.visit, session)

    def _changed(self, record: Stored) -> None:
        if isinstance(record, Session) and record.id == self._session.id:
            self._session = self._page.redacted(record)
            self._draw()

    def _draw(self) -> None:
        page, session = self._page, self._session
        self._heading.show(details.heading(session, steers=page.steers))
        if self._summary:
            self._summary.show(details.summary(session))
        if self._checks:
            self._checks.show(details.checks(session, page.clean))


def _holds_up_a_turn(ask: Ask) -> bool:
    return ask.policy.in_turn or ask.policy.is_question


def _tabs(session: Session, current: str) -> Markup:
    return joined(
        h(
            "a",
            tab.title(),
            href=session_path(session.id, tab),
            data_key=number,
            aria_current="page" if tab == current else None,
        )
        for number, tab in enumerate(tabs_of(session), start=1)
    )
