"""What every duty works with, and the shape of a duty. `app/daemon/duties.py` lists them."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import Keyring
from pinard_core.config.schema import Config, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.daemon.alerts import Alerts
from pinard_core.daemon.forges import Forges
from pinard_core.daemon.routing import Router
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Card
from pinard_core.model.commands import BOT, LOCAL, Command, Result
from pinard_core.model.errors import Refused
from pinard_core.model.events import TurnEnded, WorkerEvent
from pinard_core.model.forge import Evidence, Snapshot
from pinard_core.model.issues import Comment
from pinard_core.model.record import Record
from pinard_core.model.remote.enrolment import Enrolment
from pinard_core.model.roles import Actor, Speaker, local_admin
from pinard_core.model.sessions import Session
from pinard_core.model.text import Redactor
from pinard_core.store.change import Change
from pinard_core.store.records import Store


@dataclass
class Daemon:
    vignoble: Vignoble
    config: Config
    store: Store
    bus: Bus
    host: Router
    forges: Forges
    alerts: Alerts
    redact: Redactor
    keyring: Keyring
    duties: Sequence["Duty"]
    # Each is called when `config` has been replaced, or another file of the vignoble has changed.
    on_reload: list[Callable[[], None]] = field(default_factory=list)
    # Each is called with a vigne whose forge or tracker says that a poll is worth making now.
    on_webhook: list[Callable[[str], None]] = field(default_factory=list)
    # Each is called with a command that was carried out or refused, its result, and the seconds that it took.
    on_served: list[Callable[[Command, Result, float], None]] = field(default_factory=list)
    # Held while a command is carried out, whether a person's or a conductor's.
    commanding: asyncio.Lock = field(default_factory=asyncio.Lock)

    def vigne(self, name: str) -> Vigne:
        return self.config.vigne(name)


# Commands are served one at a time, so a handler awaits only what is quick.
Handler = Callable[[Daemon, Change, Any, Actor], Awaitable[Result]]
# It is saved with the decision, so it does no I/O: it records an intent for the duty to act on.
Effect = Callable[[Change, Ask, Decision], None]
# Answers a tool for a session's agent, given the tool's arguments. Several can run at once.
Answerer = Callable[[Daemon, Session, Any], Awaitable[str]]
# Answers a query whose role has been checked. It changes nothing, and redacts what it gives.
Reader = Callable[[Daemon, Any, Actor], Awaitable[Record]]
# It is saved with the session's own record of the turn, so it happens once, whatever crashes.
AfterTurn = Callable[[Daemon, Change, Session, TurnEnded], None]


@dataclass(frozen=True)
class Duty:
    # Runs for as long as the daemon does.
    run: Callable[[Daemon], Coroutine[Any, Any, None]] | None = None
    verbs: Mapping[str, Handler] = field(default_factory=dict)
    # By the kind of ask. Several duties may hear of one kind.
    effects: Mapping[str, Effect] = field(default_factory=dict)
    # By an option that means the same on every kind of ask. It takes the place of the kind's effects.
    option_effects: Mapping[str, Effect] = field(default_factory=dict)
    # By an option that leaves its ask open, and does more than mark it as seen. It returns the answer.
    side_effects: Mapping[str, Callable[[Change, Ask, Actor], str]] = field(default_factory=dict)
    # By kind: given an ask before and after a click, and who clicked. Any words returned keep the ask open.
    votes: Mapping[str, Callable[[Change, Ask, Ask, str], str]] = field(default_factory=dict)
    # By kind: a card for whoever has just decided.
    reply_cards: Mapping[str, Callable[[Daemon, Change, Ask], Card | None]] = field(default_factory=dict)
    # By the name of a tool in `agent_side/tools.py`.
    calls: Mapping[str, Answerer] = field(default_factory=dict)
    # By the verb of a `Query`.
    queries: Mapping[str, Reader] = field(default_factory=dict)
    # By name: the evidence with which a commit starts, or None if it is too early. The duty then fills it in.
    evidence: Mapping[str, Callable[[Config, Session, Snapshot], Evidence | None]] = field(
        default_factory=dict
    )
    # Whether a comment on a merge request of that vigne is for this duty alone, and not for the agent.
    takes_comment: Callable[[Daemon, str, Comment], bool] | None = None
    # Gives the session with a note of its worker's event, before the event has changed anything else.
    on_event: Callable[[Session, WorkerEvent], Session] | None = None
    after_turn: AfterTurn | None = None
    # The holds with which a new session of that vigne starts.
    first_holds: Callable[[Daemon, str], Mapping[str, str]] | None = None


def identify(daemon: Daemon, principal: str, speaker: Speaker) -> Actor:
    """Who the speaker is. The principal vouches for them: it is from the subject, which the bus checked."""
    if principal == LOCAL:
        return local_admin(speaker)
    if principal == BOT:
        return daemon.config.directory().identify(speaker)
    if enrolment := daemon.store.live(Enrolment).get(principal):
        return enrolment.holder.actor(daemon.config.directory(), speaker)
    raise Refused(f"'{principal}' may not give commands.")
