"""Answers `audit` and `digest`, and posts the digest once a day if `digest` has a time."""

import asyncio
from datetime import datetime, time
from zoneinfo import ZoneInfo

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import changes_to
from pinard_core.features.attention.model import queue
from pinard_core.features.budgets.daemon import cost_since
from pinard_core.features.history.model import digest
from pinard_core.features.history.model.audit import AuditQuery, as_seen_by, audit_card, typed_filter
from pinard_core.features.history.model.digest import Digested, Report, ShowDigest
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card, Part
from pinard_core.model.record import utc_now
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session, workers_in
from pinard_core.system.service import woken

# A file's time is coarser than the clock.
_CLOCK_SLACK_SECONDS = 60


async def _audit(daemon: Daemon, query: AuditQuery, actor: Actor) -> Card:
    log = daemon.store.disk.audit
    if query.text.lower().strip("-—–. ") == "verify":
        verdict = await asyncio.to_thread(log.verify)
        return Card(tone="good" if verdict.ok else "bad", parts=(Part(text=verdict.text),))
    seen = (as_seen_by(actor, entry) for entry in log.entries())
    return audit_card(await asyncio.to_thread(typed_filter(query.text, utc_now()).among, seen))


async def _digest(daemon: Daemon, _query: ShowDigest, _actor: Actor) -> Report:
    now = utc_now()
    return await _report(daemon, now - digest.DAY, now)


async def _report(daemon: Daemon, since: datetime, until: datetime) -> Report:
    store = daemon.store
    live, ended_ids = store.live(Session), store.ended_ids(Session)
    entries = queue(store.live(Ask).values(), live, None)

    def lately_ended() -> dict[str, Session]:
        old = set(store.disk.ids_before(Session, since.timestamp() - _CLOCK_SLACK_SECONDS))
        # An old one may still have an ask, which must not give a private title away.
        old -= {entry.ask.session for entry in entries}
        return {id: session for id in ended_ids - old if (session := store.get(Session, id))}

    # Each is a file, and a long history must hold up no command.
    ended = await asyncio.to_thread(lately_ended)
    cost = cost_since(daemon, since) or "No turn ended."
    return digest.report(workers_in(ended | live).values(), entries, cost, (since, until), daemon.redact)


async def _post_daily(daemon: Daemon) -> None:
    reloaded = changes_to(daemon)
    while True:
        settings, now = daemon.config.digest, utc_now()
        last = daemon.store.live(Digested).get("daily")
        zone = ZoneInfo(settings.timezone) if settings.timezone else None
        due = digest.next_due(last, time.fromisoformat(settings.at), zone, now) if settings.at else None
        if due and due <= now:
            await _post(daemon, last, now)
        else:
            await woken(reloaded, (due - now).total_seconds() if due else None)


async def _post(daemon: Daemon, last: Digested | None, now: datetime) -> None:
    report = await _report(daemon, digest.start_of_daily(last, now), now)
    news = tuple(line for line in report.merged if not (last and line.id in last.merged))
    with daemon.store.change() as change:
        change.save(Digested(at=now, merged=tuple(line.id for line in report.merged)))
        change.notify(digest.report_text(report.but(merged=news)))


DUTY = Duty(_post_daily, queries={AuditQuery.verb: _audit, ShowDigest.verb: _digest})
