"""Plausible records, for tests that care about a few of their fields."""

from datetime import UTC, datetime

from pinard_core.model.roles import Actor, Role, Speaker
from pinard_core.model.sessions import Origin, Session

NOW = datetime(2030, 1, 7, 9, tzinfo=UTC)


def a_session(id="api--api-3f9c2a", **changes):
    session = Session(
        id=id,
        vignoble="test",
        parcelle="api",
        vigne="api",
        task="Fix the login redirect",
        agent="puppet",
        branch=f"pinard/{id}",
        target="main",
        workspace=f"/nowhere/{id}",
        started_by="lead",
        origin=Origin(surface="cli"),
        created_at=NOW,
        since=NOW,
        queued_at=NOW,
    )
    return session.but(**changes)


def an_actor(role=Role.OPERATOR, name="dev"):
    return Actor(name=name, role=role, speaker=Speaker(surface="slack", user="U1"))


def text_of(ask):
    return "\n".join(f"{part.label}: {part.text}" for part in ask.parts)
