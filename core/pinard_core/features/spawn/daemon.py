"""The `spawn` command, which starts a session for a task or for each issue, and picking its project."""

import asyncio

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.issues.daemon.spawning import Outcome, spawn_for_issues
from pinard_core.features.plans.daemon import prerequisites
from pinard_core.features.plans.model import waiting
from pinard_core.features.sessions.daemon import drafts
from pinard_core.features.sessions.daemon.drafts import SpawnOptions
from pinard_core.features.sessions.daemon.verbs import held_words
from pinard_core.features.spawn.model import (
    Projects,
    WhichProject,
    file_name,
    holding,
    indicated,
    named,
    traced_paths,
)
from pinard_core.features.tracking.daemon import continuing
from pinard_core.model.commands import Result, Spawn
from pinard_core.model.errors import PinardError, Refused, UsageError
from pinard_core.model.remote.hosts import slots_of
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session, competes
from pinard_core.model.text import clip
from pinard_core.store.change import Change


async def spawn(daemon: Daemon, change: Change, command: Spawn, actor: Actor) -> Result:
    ahead = sum(map(competes, change.live(Session).values()))
    if continued := await continuing.spawn(daemon, change, command, actor, _spawn_for_task):
        return continued
    outcomes = await spawn_for_issues(daemon, change, command, actor)
    outcomes = outcomes or [Outcome("", await _spawn_for_task(daemon, change, command, actor))]
    most = sum(slots_of(daemon.host.links.machines, daemon.config.max_workers).values())
    started, lines = list[str](), []
    for word, result in outcomes:
        if isinstance(result, PinardError):
            text = f"Not started. {result}" if len(outcomes) > 1 else str(result)
        else:
            ahead += competes(result)
            text = _what_happens_next(result, ahead, most)
            started.append(result.id)
        lines.append(f"{clip(word, 200)}: {text}" if len(outcomes) > 1 else text)
    if not started:
        mistyped = all(isinstance(result, UsageError) for _, result in outcomes)
        raise (UsageError if mistyped else Refused)("\n".join(lines))
    return Result(text="\n".join(lines), session=started[0], more_sessions=tuple(started[1:]))


def _what_happens_next(session: Session, place: int, most: int) -> str:
    if session.holds:
        return held_words(session)
    if place > most:
        return f"{session.id} is queued until one of the {most} workers is free."
    return f"Starting {session.id}."


async def _spawn_for_task(daemon: Daemon, change: Change, command: Spawn, actor: Actor) -> Session:
    session = await drafts.draft(daemon, command.vigne, command.task, SpawnOptions.of(command, actor))
    if not command.task.strip():
        raise UsageError(f"What should the agent do? Type: spawn {session.vigne} TASK")
    session = waiting(session, prerequisites.named(daemon, command))
    session = session.but(threading=command.threading, private=command.private, subject=command.subject)
    drafts.start(change, session, command.attachments, command.conversation)
    return session


async def which_project(daemon: Daemon, query: WhichProject, actor: Actor) -> Projects:
    repos = {name: vigne.repo for name, vigne in daemon.config.vignes.items()}
    names = indicated(query, repos) or list(repos)
    if len(names) > 1 and (paths := traced_paths(f"{query.task}\n{query.conversation}")):
        wanted = set(map(file_name, paths))
        files = await asyncio.gather(*(_files_named(daemon, name, wanted) for name in names))
        names = holding(paths, dict(zip(names, files, strict=True))) or names
    # People name a project in passing, so in the conversation that only says which to offer first.
    likely = named(query.conversation, names)
    return Projects(names=tuple(sorted(names, key=lambda name: name not in likely)))


async def _files_named(daemon: Daemon, vigne: str, wanted: set[str]) -> list[str]:
    return [file for file in await daemon.host.files(daemon.vigne(vigne)) if file_name(file) in wanted]


DUTY = Duty(verbs={"spawn": spawn}, queries={WhichProject.verb: which_project})
