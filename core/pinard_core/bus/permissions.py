"""What each credential may do. NATS does not tell who published, so these rules are what proves identity."""

from dataclasses import dataclass
from typing import Any

from pinard_core.bus.subjects import EVENTS, INBOXES, ISSUES, NOTIFICATIONS, SCHEDULES, Subjects
from pinard_core.model.names import digest
from pinard_core.model.sessions import Address

# Longer than anyone waits for the answer to a side question.
_ANSWER_SECONDS = 600
# Not under `_INBOX`, which other users of an account can often read.
_REPLIES = "_INBOX_PINARD"


@dataclass(frozen=True)
class Grant:
    holder: str
    publish: tuple[str, ...]
    subscribe: tuple[str, ...]
    never_publish: tuple[str, ...] = ()
    # Whether it may reply, once, to each request that it receives.
    answers: bool = False

    @property
    def reply_prefix(self) -> str:
        return f"{_REPLIES}.{digest(self.holder, 16)}"

    def claims(self) -> dict[str, Any]:
        return {
            "pub": {"allow": self.publish, "deny": self.never_publish},
            "sub": {"allow": (*self.subscribe, f"{self.reply_prefix}.>")},
        } | ({"resp": {"max": 1, "ttl": _ANSWER_SECONDS * 10**9}} if self.answers else {})


def for_daemon(names: Subjects) -> Grant:
    own = f"pinard.{names.vignoble}.>"
    buckets = (f"$KV.{names.own(bucket)}.>" for bucket in ("view", "notes"))
    # Not by `answers`: at each delivery, the server would go through all those of the last ten minutes.
    replies = (f"{_REPLIES}.>", "_INBOX.>")
    return Grant(f"{names.vignoble} daemon", (own, "$JS.>", *buckets, *replies), (own,))


def for_surface(names: Subjects, principal: str) -> Grant:
    """It commands in its own name, steers workers, reads events and the view, and keeps notes."""
    view, notes = (f"KV_{names.own(bucket)}" for bucket in ("view", "notes"))
    publish = (
        names.command(principal, "*"),
        names.query(principal, "*"),
        *(names.agent(None, channel) for channel in ("inbox", "btw", "interrupt", "pane")),
        f"$JS.API.CONSUMER.INFO.{INBOXES}.*",
        names.alerts,
        names.notifications(),
        names.notifications("*"),
        names.chunk("*", "*"),
        names.fetch_chunk("*", "*"),
        *(subject for stream in (EVENTS, NOTIFICATIONS, view, notes) for subject in _reading(stream)),
        *(subject for stream in (ISSUES, SCHEDULES, names.own("alerts")) for subject in _reading(stream)),
        *(f"$JS.API.STREAM.MSG.GET.{stream}" for stream in (view, notes)),
        f"$KV.{names.own('notes')}.>",
        f"$JS.API.STREAM.MSG.DELETE.{notes}",
    )
    subscribe = (f"pinard.{names.vignoble}.results.{principal}.*", names.agent(None, "output"))
    daemons_own = f"$JS.API.CONSUMER.MSG.NEXT.{EVENTS}.{names.daemon_events.name}"
    return Grant(f"{names.vignoble} {principal}", publish, subscribe, never_publish=(daemons_own,))


def _reading(stream: str) -> tuple[str, ...]:
    # With no name after the stream's, a request can create only a temporary consumer.
    return (
        f"$JS.API.STREAM.INFO.{stream}",
        f"$JS.API.CONSUMER.CREATE.{stream}",
        f"$JS.API.CONSUMER.MSG.NEXT.{stream}.*",
    )


def for_worker(names: Subjects, address: Address) -> Grant:
    # Here, because every verb makes a grant, and few need the events.
    from pinard_core.model import events

    types = (type for type, kind in events.EVENTS.items() if issubclass(kind, events.WorkerEvent))
    publish = [names.agent(address, f"events.{type}") for type in types]
    publish += [names.agent(address, channel) for channel in ("output", "call")]
    publish += [names.fetch_chunk("*", "*"), names.chunk(digest(address.session), "*")]
    for consumer in (names.inbox(address), names.control(address)):
        own = f"{consumer.stream}.{consumer.name}"
        publish += [f"$JS.API.CONSUMER.MSG.NEXT.{own}", f"$JS.API.CONSUMER.INFO.{own}"]
        # Newer servers can put a domain and an account before the stream.
        publish += [f"$JS.ACK.{own}.>", f"$JS.ACK.*.*.{own}.>"]
    subscribe = tuple(names.agent(address, channel) for channel in ("btw", "interrupt", "pane"))
    return Grant(f"{names.vignoble} worker {address.session}", tuple(publish), subscribe, answers=True)


def for_host(names: Subjects, principal: str) -> Grant:
    """It hears its own orders, and speaks only to the daemon."""
    publish, subscribe = f"{names.host(principal)}.*", names.order(principal, "*")
    return Grant(f"{names.vignoble} {principal}", (publish,), (subscribe,))


def for_remote_worker(names: Subjects, session: str, moves: int | str) -> Grant:
    """A worker on a host, for all that is stored. It speaks only to the daemon."""
    return Grant(f"{names.vignoble} far {session} {moves}", (f"{names.remote_worker(session, moves)}.>",), ())


def for_remote_worker_live(names: Subjects, address: Address) -> Grant:
    """Its second connection. Nothing answers what this can publish."""
    subscribe = tuple(names.agent(address, channel) for channel in ("btw", "interrupt", "pane"))
    holder = f"{names.vignoble} live {address.session}"
    return Grant(holder, (names.agent(address, "output"),), subscribe, answers=True)


def for_guest(names: Subjects, principal: str) -> Grant:
    """Another machine. It speaks only to the daemon, which knows it by its gate. See `remote_proxy`."""
    results = f"pinard.{names.vignoble}.results.{principal}.*"
    return Grant(f"{names.vignoble} {principal}", (f"{names.gate(principal)}.>",), (results,))
