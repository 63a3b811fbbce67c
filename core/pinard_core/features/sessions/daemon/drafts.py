"""Making a session, whoever asks: a person, an issue or a schedule."""

import asyncio
import secrets
from collections.abc import Awaitable
from typing import NamedTuple, Self, TypeVar

from pinard_core.config.schema import AgentSettings
from pinard_core.config_files import parcelles
from pinard_core.config_files.parcelles import target_of
from pinard_core.daemon.context import Daemon
from pinard_core.features.other_projects.daemon import with_projects
from pinard_core.features.sessions.daemon.reading import check_can_be_held
from pinard_core.features.sessions.model import first_message
from pinard_core.model.commands import Spawn
from pinard_core.model.errors import Unavailable
from pinard_core.model.limits import check_message
from pinard_core.model.messages import Attachment
from pinard_core.model.names import check_branch, check_model, pick
from pinard_core.model.parcelles import bound_to
from pinard_core.model.record import utc_now
from pinard_core.model.roles import Actor, Directory
from pinard_core.model.sessions import Origin, Session
from pinard_core.store.change import Change

T = TypeVar("T")

_FORGE_SECONDS = 5


class SpawnOptions(NamedTuple):
    """Who asks for a session, where, and what they chose. What is empty is left to the project's settings."""

    started_by: str
    origin: Origin
    agent: str = ""
    model: str = ""
    parcelle: str = ""
    target: str = ""
    also_reads: tuple[str, ...] = ()
    plan_first: bool = False

    @classmethod
    def of(cls, spawn: Spawn, actor: Actor) -> Self:
        chosen = cls(actor.name, spawn.origin, spawn.agent, spawn.model, spawn.parcelle, spawn.target_branch)
        return chosen._replace(also_reads=spawn.also_reads, plan_first=spawn.plan_first)


async def with_deadline(call: Awaitable[T], action: str) -> T:
    """Make a call to a forge with a short deadline, because other commands wait behind it."""
    try:
        async with asyncio.timeout(_FORGE_SECONDS):
            return await call
    except TimeoutError:
        raise Unavailable(f"The forge took over {_FORGE_SECONDS} s to {action}. Try again.") from None


async def choose(daemon: Daemon, vigne: str, agent: str, model: str) -> tuple[str, str]:
    """The agent and its model. A vigne's model is meant for that vigne's agent, and for no other."""
    agents, settings = daemon.config.agents, daemon.config.vigne(vigne)
    chosen = await daemon.host.choose_agent(agent or settings.agent, agents)
    vignes_model = settings.model if agent in ("", settings.agent) else ""
    return chosen, check_model(model or vignes_model or agents.get(chosen, AgentSettings()).model)


async def draft(daemon: Daemon, vigne: str, task: str, options: SpawnOptions, id: str = "") -> Session:
    """A session that has passed every check, and is not yet saved."""
    config = daemon.config
    vigne = pick("project", vigne, config.vignes)
    settings = config.vigne(vigne)
    check_message(task)
    parcelle = _parcelle_of(daemon, options.parcelle, vigne, options.origin)
    # Read even if a target is given, as it refuses an archived parcelle.
    own_target = target_of(daemon.vignoble, parcelle)
    target = check_branch(options.target or own_target or settings.default_branch)
    agent, model = await choose(daemon, vigne, options.agent, options.model)
    sandboxed = await daemon.host.confines(settings)
    if options.plan_first:
        await check_can_be_held(daemon, agent, sandboxed=sandboxed)
    # A confined session has a repository of its own, so even the local forge must be given its commits.
    push_url = await daemon.forges.scm(vigne).push_url() or (settings.path.as_uri() if sandboxed else "")
    folder = daemon.vignoble.workspaces(settings.path)
    # The local forge's repository is on this machine alone.
    needs = await daemon.host.needs(settings, agent, config.agents, folder) if settings.repo else None
    while not id or daemon.store.get(Session, id):
        id = f"{parcelle}--{vigne}-{secrets.token_hex(3)}"
    now, holding = utc_now(), filter(None, (duty.first_holds for duty in daemon.duties))
    session = Session(
        id=id,
        vignoble=daemon.vignoble.name,
        parcelle=parcelle,
        vigne=vigne,
        task=task,
        agent=agent,
        model=model,
        branch=settings.branch_of(id),
        target=target,
        workspace=str(folder / id),
        workspace_plugin=settings.workspace,
        sandboxed=sandboxed,
        push_url=push_url,
        needs=needs,
        unplaced=needs is not None,
        started_by=options.started_by,
        origin=options.origin,
        planning=options.plan_first,
        holds={key: why for holds in holding for key, why in holds(daemon, vigne).items()},
        created_at=now,
        since=now,
        queued_at=now,
    )
    return with_projects(daemon, session, options.also_reads)


def start(
    change: Change, session: Session, attachments: tuple[Attachment, ...] = (), conversation: str = ""
) -> None:
    """Save a draft, with its task as the first message."""
    change.save(session)
    change.send(session, first_message(session, attachments, conversation))


def _parcelle_of(daemon: Daemon, name: str, vigne: str, origin: Origin) -> str:
    """A new session's parcelle: the one named, in any letter case, or its channel's, or its vigne's."""
    directory = daemon.store.get(Directory, Directory().id) or Directory()
    return parcelles.spelt(daemon.vignoble, name or bound_to(directory.parcelles, origin) or vigne)
