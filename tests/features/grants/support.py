"""Requests for permission."""

from datetime import UTC, datetime

from pinard_core.model.asks import Ask

NOW = datetime(2026, 1, 5, tzinfo=UTC)


def ask(id):
    return Ask(id=id, kind="permission", session=f"s-{id}", title="Run", created_at=NOW)


async def waiting(site, session):
    return await site.ask("permission", lambda ask: ask.session == session)
