"""The board: every open ask, every live session and the latest ended ones, by what they need."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from markupsafe import Markup

from pinard_bot.web.pages.asks import DECIDED_STAYS_SECONDS, outcome_of
from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.lanes import (
    Filter,
    Findable,
    Lane,
    ask_rank,
    findable,
    holding_up,
    lane_of,
    session_rank,
)
from pinard_bot.web.pages.markup import Outcome, empty, h, joined, session_path
from pinard_bot.web.pages.regions import Region, Rows, batched, box
from pinard_bot.web.pages.tiles import ask_tile, asked_html, conductor_tile, name_of, tile
from pinard_core.model.asks import Ask, ask_card
from pinard_core.model.cards import Card
from pinard_core.model.privacy import may_see, visible_asks
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session

_MOST_ENDED = 30
_EMPTY = {
    Lane.PERSON: "No ask is open.",
    Lane.WORKING: "No agent is at work.",
    Lane.REVIEW: "Nothing is being checked.",
    Lane.WAITING: "Nothing is held or at rest.",
    Lane.DONE: "Nothing has ended lately.",
}
_WELCOME = (
    "No sessions yet",
    "Give an agent a task. It gets a branch of its own, and shows here as it works.",
)


class _Tile(NamedTuple):
    # What it was drawn from.
    records: tuple[Stored | None, ...]
    lane: Lane
    rank: tuple[bool, float]
    findable: Findable
    html: Markup
    # Draws it again once its first ask has closed.
    decided: Callable[[Outcome], Markup]


class Board:
    def __init__(self, page: Page, chosen: Filter) -> None:
        self._page, self._filter = page, chosen
        self._offered: tuple[set[str], set[str]] | None = None
        self._ended: dict[str, Session] = {}
        self._tiles: dict[str, _Tile] = {}
        # By ask: tiles that keep a closed ask's place, so that no other slides under a finger.
        self._decided: dict[str, _Tile] = {}
        self._update_soon = batched(self._update)
        with box(".heading"):
            Region("h1", joined("Board"))
            with box("form.filters", role="search"):
                Region("", _search(chosen.words))
                self._choices = Region(".choices")
        self._conductors = Rows("nav.conductors", aria_label="Conductors")
        self._welcome = Region(".welcome")
        self._links = Rows("nav.lane-links", aria_label="Lanes")
        self._lanes: dict[Lane, tuple[Region, Rows]] = {}
        with box(".lanes"):
            for lane in Lane:
                name = lane.name.lower()
                with box("section.lane", id=name, data_lane=name, aria_label=lane.value):
                    self._lanes[lane] = Region("h2"), Rows(".tiles")

    async def start(self) -> None:
        page = self._page
        self._ended = {session.id: session for session in await page.lately_ended(Session, _MOST_ENDED)}
        self._update()
        page.on_change(self._changed)
        page.on_filter(self._refilter)

    def _changed(self, record: Stored) -> None:
        if isinstance(record, Session) and record.ended:
            ended = sorted((self._ended | {record.id: record}).values(), key=lambda session: session.since)
            self._ended = {session.id: session for session in ended[-_MOST_ENDED:]}
        if isinstance(record, Ask) and record.ended:
            self._hold_place(record)
        self._update_soon()

    def _hold_place(self, ask: Ask) -> None:
        known = self._tiles.get(ask.id) or self._tiles.get(ask.session)
        if known and any(first and first.id == ask.id for first in known.records[1:2]):
            self._decided[ask.id] = known._replace(html=known.decided(outcome_of(self._page, ask)))
            asyncio.get_running_loop().call_later(DECIDED_STAYS_SECONDS, self._free_place, ask.id)

    def _free_place(self, id: str) -> None:
        self._decided.pop(id, None)
        self._update_soon()

    def _refilter(self, fields: Mapping[str, str]) -> None:
        self._filter = Filter(fields.get("q", ""), fields.get("project", ""), fields.get("parcelle", ""))
        self._draw()

    def _update(self) -> None:
        view, actor = self._page.view, self._page.visit.actor
        sessions = {id: s for id, s in (self._ended | view.live(Session)).items() if may_see(view, actor, s)}
        conductors = [session for session in sessions.values() if session.conducts and not session.ended]
        conductors.sort(key=lambda session: (session.post != "regisseur", session.id))
        self._conductors.show({session.id: conductor_tile(session) for session in conductors})
        self._tiles = dict(self._laid_out(sessions, sorted(visible_asks(view, actor), key=ask_rank)))
        self._draw()

    def _laid_out(self, sessions: Mapping[str, Session], asks: list[Ask]) -> Iterator[tuple[str, _Tile]]:
        """A tile for each session that is no conductor, and for each ask that is on none of those."""
        by_session, alone = defaultdict(list), {ask.id: ask for ask in asks}
        for ask in asks:
            by_session[ask.session].append(ask)
        for id, session in sessions.items():
            if not session.conducts:
                own = [] if session.ended else holding_up(id, by_session[id])
                for ask in own:
                    del alone[ask.id]
                yield id, self._unchanged(id, session, *own) or self._session_tile(session, own)
        for id, ask in alone.items():
            source = sessions.get(ask.session)
            yield id, self._unchanged(id, source, ask) or self._ask_tile(source, ask)

    def _unchanged(self, id: str, *records: Stored | None) -> _Tile | None:
        known = self._tiles.get(id)
        return known if known and known.records == records else None

    def _session_tile(self, session: Session, asks: list[Ask]) -> _Tile:
        shown, lane = self._page.redacted(session), lane_of(session, asked=bool(asks))
        card = self._card(asks[0]) if asks else None

        def html(outcome: Outcome | None = None) -> Markup:
            if not card:
                return tile(shown)
            asked = asked_html(asks[0], card, session_path(session.id), len(asks) - 1, outcome)
            return tile(shown, asked, decided=bool(outcome))

        rank = ask_rank(asks[0]) if asks else session_rank(session, lane)
        words = findable(shown, [self._redacted(ask) for ask in asks], lane)
        return _Tile((session, *asks), lane, rank, words, html(), html)

    def _ask_tile(self, session: Session | None, ask: Ask) -> _Tile:
        shown, hidden = session and self._page.redacted(session), self._redacted(ask)
        html = partial(ask_tile, ask, self._card(ask), name_of(shown) if shown else hidden.called)
        return _Tile(
            (session, ask), Lane.PERSON, ask_rank(ask), findable(shown, [hidden], Lane.PERSON), html(), html
        )

    def _card(self, ask: Ask) -> Card:
        # Each ask that a shared card covers has a tile, so a tile decides for itself alone.
        return self._page.clean(ask_card(ask.but(covers=())))

    def _redacted(self, ask: Ask) -> Ask:
        return ask.but(title=self._page.redact(ask.title), session_title=self._page.redact(ask.session_title))

    def _draw(self) -> None:
        start = h("a.button.primary", "Start a session", href="/spawn") if self._page.steers else None
        self._welcome.show(Markup() if self._tiles else empty(*_WELCOME, start))
        self._offer(
            set(self._page.view.directory.vignes), {t.findable.parcelle for t in self._tiles.values()}
        )
        shown: dict[Lane, dict[str, Markup]] = {lane: {} for lane in Lane}
        for id, each in sorted((self._tiles | self._decided).items(), key=lambda pair: pair[1].rank):
            if self._filter.admits(each.findable):
                shown[each.lane][id] = each.html
        links = {}
        for lane, (heading, rows) in self._lanes.items():
            count = h("span.count", str(len(shown[lane].keys() - self._decided.keys())))
            links[lane.name] = h("a", count, lane.value, href=f"#{lane.name.lower()}")
            heading.show(joined((lane.value, count)))
            rows.show(
                shown[lane], h("p.vacant", _EMPTY[lane] if self._filter == Filter() else "Nothing matches.")
            )
        self._links.show(links)

    def _offer(self, projects: set[str], parcelles: set[str]) -> None:
        # Not for a mere choice: a list that is drawn again loses the keyboard's focus.
        if self._offered != (projects, parcelles):
            self._offered, chosen = (projects, parcelles), self._filter
            self._choices.show(
                _select("project", projects, chosen.project) + _select("parcelle", parcelles, chosen.parcelle)
            )


def _search(words: str) -> Markup:
    label, hint = "Filter sessions", "Filter by task, status or owner"
    return h("input", type="search", name="q", value=words, placeholder=hint, aria_label=label, data_key="/")


def _select(name: str, values: Iterable[str], chosen: str) -> Markup:
    options = [h("option", value, selected=value == chosen) for value in sorted({*values, chosen} - {""})]
    word = "workstream" if name == "parcelle" else name
    return h("select", h("option", f"All {word}s", value=""), options, name=name, aria_label=word.title())
