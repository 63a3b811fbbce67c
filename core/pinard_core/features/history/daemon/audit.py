"""Answers for the audit log."""

import asyncio

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.history.model.audit import AuditQuery, as_seen_by, audit_card, typed_filter
from pinard_core.model.cards import Card, Part
from pinard_core.model.record import utc_now
from pinard_core.model.roles import Actor


async def _audit(daemon: Daemon, query: AuditQuery, actor: Actor) -> Card:
    log = daemon.store.disk.audit
    if query.text.lower().strip("-—–. ") == "verify":
        verdict = await asyncio.to_thread(log.verify)
        return Card(tone="good" if verdict.ok else "bad", parts=(Part(text=verdict.text),))
    seen = (as_seen_by(actor, entry) for entry in log.entries())
    return audit_card(await asyncio.to_thread(typed_filter(query.text, utc_now()).among, seen))


DUTY = Duty(queries={AuditQuery.verb: _audit})
