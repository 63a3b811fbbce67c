"""One session: what it waits for, a tab of its work, and the means to steer it."""

from markupsafe import Markup

from pinard_bot.web.pages import details, history
from pinard_bot.web.pages.diff_view import diff_view
from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.history import Stream
from pinard_bot.web.pages.markup import card_html, folded_html, h, joined, session_path
from pinard_bot.web.pages.regions import Region, Rows, box
from pinard_bot.web.pages.terminal_view import terminal_view
from pinard_core.model.asks import Ask, ask_card
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session

_TABS = ("conversation", "timeline", "diff", "checks", "terminal")
_NEED_A_REPOSITORY = ("diff", "checks")


def tabs_of(session: Session) -> list[str]:
    return [tab for tab in _TABS if not (session.conducts and tab in _NEED_A_REPOSITORY)]


class SessionPage:
    def __init__(self, page: Page, session: Session, tab: str, before: history.Place | None) -> None:
        self._page, self._session = page, page.redacted(session)
        self._checks: Region | None = None
        self._summary: Region | None = None
        self._heading = Region(".heading")
        Region("nav.tabs", _tabs(session, tab))
        wide, follows = tab in ("diff", "terminal"), tab == "conversation" and not before
        self._draw_ask = card_html if follows else folded_html
        with box(".split" + ".whole" * wide + ".follows" * follows):
            with box(".stack"):
                # A conversation is read at its end, so what it waits for stands there.
                if not follows:
                    self._asks = Rows(".stack")
                self._tab(tab, before)
                if follows:
                    self._asks = Rows(".stack")
                if follows and page.steers:
                    Region(".composer", details.composer(session))
            if not wide:
                self._summary = Region("aside.stack")
        self._draw()
        page.on_change(self._changed)

    def _tab(self, tab: str, before: history.Place | None) -> None:
        page, session = self._page, self._session
        match tab:
            case "conversation":
                stream = Stream(page, session, history.conversation, before)
                # Live words do not say whose turn they are of, and a conductor's may answer a direct message.
                if not (before or session.conducts):
                    page.run(stream.show_live_output)
            case "timeline":
                Stream(page, session, history.timeline, before)
            case "diff":
                diff_view(page.visit, session)
            case "checks":
                self._checks = Region()
            case "terminal":
                terminal_view(page.visit, session)

    def _changed(self, record: Stored) -> None:
        if isinstance(record, Session) and record.id == self._session.id:
            self._session = self._page.redacted(record)
            self._draw()
        elif isinstance(record, Ask) and record.session == self._session.id:
            self._draw()

    def _draw(self) -> None:
        page, session = self._page, self._session
        self._heading.show(details.heading(session, steers=page.steers))
        asks = [ask for ask in page.view.live(Ask).values() if ask.session == session.id]
        self._asks.show({ask.id: self._draw_ask(page.clean(ask_card(ask))) for ask in asks})
        if self._summary:
            self._summary.show(details.summary(session))
        if self._checks:
            self._checks.show(details.checks(session))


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
