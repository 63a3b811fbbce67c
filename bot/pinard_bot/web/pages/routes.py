"""Which address shows which page."""

import inspect
import re
from collections.abc import Awaitable, Callable
from functools import cache

from nicegui import ui

from pinard_bot.inbound.dispatch import Dispatch
from pinard_bot.outbound.tasks import Tasks
from pinard_bot.web.access.sign_ins import Visit
from pinard_bot.web.pages import forms, lists
from pinard_bot.web.pages.asks import asks_page
from pinard_bot.web.pages.board import Board
from pinard_bot.web.pages.frame import HEAD, Page
from pinard_bot.web.pages.lanes import Filter
from pinard_bot.web.pages.markup import empty, h, joined
from pinard_bot.web.pages.regions import Region
from pinard_bot.web.pages.session import SessionPage, tabs_of
from pinard_bot.web.pages.submissions import open_dispatch
from pinard_core.model.errors import PinardError, UsageError
from pinard_core.model.privacy import require_sight
from pinard_core.model.text import Redactor, secrets_in

Draw = Callable[[Page], Awaitable[None] | None]

_PLAIN: dict[str, tuple[str, Draw]] = {
    "/asks": ("Asks", asks_page),
    "/plans": ("Plans", lists.plans),
    "/schedules": ("Schedules", lists.schedules),
    "/notifications": ("Notifications", lists.notifications),
    "/spawn": ("New session", forms.spawn),
    "/command": ("Command", forms.command),
}
_PLACE = re.compile(r"(\d{1,18})-(\d{1,9})")
# NiceGUI's own three seconds are too few on a busy machine.
_PAGE_SECONDS = 20


def register(visit: Callable[[], Visit]) -> None:
    """Add the pages to NiceGUI. `visit` says, inside a page, who opened it."""
    tasks = Tasks()
    # One for all pages, or each tab would have a rate limit of its own.
    dispatches: dict[str, Dispatch] = {}
    ui.add_head_html(HEAD, shared=True)

    @cache
    def redactor() -> Redactor:
        return Redactor(secrets_in(visit().vignoble.env))

    def begin(title: str, width: str = "") -> Page:
        who = visit()
        if who.principal not in dispatches:
            dispatches[who.principal] = open_dispatch(who.bus, who.view, who.principal, tasks, redactor())
        return Page(who, dispatches[who.principal], redactor(), title, width)

    def add(path: str, title: str, draw: Draw) -> None:
        @ui.page(path, response_timeout=_PAGE_SECONDS)
        async def plain() -> None:
            with (page := begin(title)).main:
                Region("h1", joined(title))
                if inspect.isawaitable(drawing := draw(page)):
                    await drawing

    for path, (title, draw) in _PLAIN.items():
        add(path, title, draw)

    @ui.page("/", response_timeout=_PAGE_SECONDS)
    async def board(q: str = "", project: str = "", parcelle: str = "") -> None:
        with (page := begin("Board", "wide")).main:
            await Board(page, Filter(q, project, parcelle)).start()

    @ui.page("/sessions/{name}/{tab}", response_timeout=_PAGE_SECONDS)
    async def session_tab(name: str, tab: str, before: str = "") -> None:
        with (page := begin(name, "middling")).main:
            try:
                session = require_sight(page.view, page.visit.actor, await page.view.session(name))
            except PinardError as error:
                back = h("a.button", "Back to the board", href="/")
                # A miss lists the ids that would do, which is of use only to someone who types.
                why = "No session has this address." if isinstance(error, UsageError) else str(error)
                Region("", empty("That session cannot be shown", why, back))
                return
            place = (int(found[1]), int(found[2])) if (found := _PLACE.fullmatch(before)) else None
            SessionPage(page, session, tab if tab in tabs_of(session) else "conversation", place)

    @ui.page("/sessions/{name}", response_timeout=_PAGE_SECONDS)
    async def session(name: str, before: str = "") -> None:
        await session_tab(name, "conversation", before)
