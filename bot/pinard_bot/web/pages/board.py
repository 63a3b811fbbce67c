"""The board: every live session, and the latest ended ones, by what they need."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from markupsafe import Markup

from pinard_bot.model.privacy import may_see
from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.markup import empty, h, joined
from pinard_bot.web.pages.regions import Region, Rows, box
from pinard_bot.web.pages.tiles import Filter, Lane, conductor_tile, holding_up, lane_of, rank, tile
from pinard_core.model.asks import Ask
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session

_MOST_ENDED = 30
_EMPTY = {
    Lane.PERSON: "Nothing waits for anyone.",
    Lane.WORKING: "No agent is at work.",
    Lane.REVIEW: "No checks are running.",
    Lane.DONE: "Nothing has ended lately.",
}
_WELCOME = empty(
    "No sessions yet",
    "Give an agent a task. It gets a branch of its own, and shows here as it works.",
    h("a.button.primary", "Start a session", href="/spawn"),
)


class _Tile(NamedTuple):
    session: Session
    lane: Lane
    html: Markup


class Board:
    def __init__(self, page: Page, chosen: Filter) -> None:
        self._page, self._filter = page, chosen
        self._offered: tuple[set[str], set[str]] | None = None
        self._tiles: dict[str, _Tile] = {}
        with box(".heading"):
            Region("h1", joined("Board"))
            with box("form.filters", role="search"):
                Region("", _search(chosen.words))
                self._choices = Region(".choices")
        self._conductors = Rows("nav.conductors", aria_label="Conductors")
        self._welcome = Region(".welcome")
        self._lanes: dict[Lane, tuple[Region, Rows]] = {}
        with box(".lanes"):
            for lane in Lane:
                with box("section.lane", data_lane=lane.name.lower(), aria_label=lane.value):
                    self._lanes[lane] = Region("h2"), Rows(".tiles")

    async def start(self) -> None:
        page = self._page
        ended = await page.lately_ended(Session, _MOST_ENDED)
        for session in (*ended, *page.view.live(Session).values()):
            self._place(session)
        self._draw()
        page.on_change(self._changed)
        page.on_filter(self._refilter)

    def _changed(self, record: Stored) -> None:
        if isinstance(record, Session):
            self._place(record)
        elif isinstance(record, Ask) and record.session in self._tiles:
            self._place(self._tiles[record.session].session)
        self._draw()

    def _refilter(self, fields: Mapping[str, str]) -> None:
        self._filter = Filter(fields.get("q", ""), fields.get("project", ""), fields.get("parcelle", ""))
        self._draw()

    def _place(self, session: Session) -> None:
        if not may_see(self._page.view, self._page.visit.actor, session):
            self._tiles.pop(session.id, None)
            return
        session = self._page.redacted(session)
        asks = holding_up(session.id, self._page.view.live(Ask).values())
        asks = [ask.but(title=self._page.redact(ask.title)) for ask in asks]
        html = conductor_tile(session) if session.conducts else tile(session, asks)
        self._tiles[session.id] = _Tile(session, lane_of(session, asked=bool(asks)), html)
        if session.ended:
            ended = sorted(
                (t.session for t in self._tiles.values() if t.session.ended), key=lambda s: s.since
            )
            for old in ended[:-_MOST_ENDED]:
                del self._tiles[old.id]

    def _draw(self) -> None:
        tiles = sorted(self._tiles.values(), key=lambda t: rank(t.session, t.lane))
        workers = [t for t in tiles if not t.session.conducts]
        conductors = [t for t in tiles if t.session.conducts and not t.session.ended]
        conductors.sort(key=lambda t: (t.session.post != "regisseur", t.session.id))
        self._conductors.show({t.session.id: t.html for t in conductors})
        self._welcome.show(Markup() if workers else _WELCOME)
        self._offer(set(self._page.view.directory.vignes), {t.session.parcelle for t in workers})
        for lane, (heading, rows) in self._lanes.items():
            shown = {
                t.session.id: t.html for t in workers if t.lane is lane and self._filter.admits(t.session)
            }
            heading.show(joined((lane.value, h("span.count", str(len(shown))))))
            rows.show(shown, h("p.vacant", _EMPTY[lane] if self._filter == Filter() else "Nothing matches."))

    def _offer(self, projects: set[str], parcelles: set[str]) -> None:
        # Not for a mere choice: a list that is drawn again loses the keyboard's focus.
        if self._offered != (projects, parcelles):
            self._offered, chosen = (projects, parcelles), self._filter
            self._choices.show(
                _select("project", projects, chosen.project) + _select("parcelle", parcelles, chosen.parcelle)
            )


def _search(words: str) -> Markup:
    label = "Filter sessions"
    return h("input", type="search", name="q", value=words, placeholder=label, aria_label=label, data_key="/")


def _select(name: str, values: Iterable[str], chosen: str) -> Markup:
    options = [h("option", value, selected=value == chosen) for value in sorted({*values, chosen} - {""})]
    word = "workstream" if name == "parcelle" else name
    return h("select", h("option", f"All {word}s", value=""), options, name=name, aria_label=word.title())
