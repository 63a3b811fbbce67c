"""Verbs that ask the daemon to start, change or end a session."""

import asyncio
import contextlib

import click

from pinard_core.bus.view import View
from pinard_core.client.identity import carry_out, connect_as_user
from pinard_core.client.options import refusing, with_vignoble
from pinard_core.client.output import remark, say
from pinard_core.client.public import PUBLIC
from pinard_core.client.words import TakesText, text_of
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import Commit, Handoff, Kill, Restore, Spawn
from pinard_core.model.errors import PinardError, Unavailable, UsageError
from pinard_core.model.hosts import Machine
from pinard_core.model.limits import check_message
from pinard_core.model.sessions import Session
from pinard_core.system.local_user import ORIGIN, new_id, speaker

_KILL_SECONDS = 90


@click.command(cls=TakesText)
@click.argument("words", nargs=-1, metavar="VIGNE TASK")
@click.option(
    "--issue", "issues", type=click.IntRange(min=1), multiple=True, metavar="N", help="Work on this issue."
)
@click.option("--agent", default="", metavar="NAME", help="An agent other than the vigne's own.")
@click.option("--model", default="", metavar="NAME", help="The agent's model, as that agent names it.")
@click.option(
    "--parcelle", default="", metavar="NAME", help="The stream of work. By default the vigne's name."
)
@click.option("--target-branch", default="", metavar="BRANCH", help="Where work starts, and is merged.")
@click.option("--after", multiple=True, metavar="SESSION", help="Start once that session has merged.")
@click.option("--project", default="", metavar="VIGNE", help="In place of VIGNE.")
@click.option("--prompt", default="", metavar="TASK", help="In place of TASK.")
@refusing("--name", "--process", "--args", "--run-id", "--force", "--no-worktree", "--runtime", "--sif")
@refusing("--bind", "--contract-id", "--no-capsule", "--ephemeral")
@with_vignoble
def spawn(
    vignoble: Vignoble,
    words: tuple[str, ...],
    issues: tuple[int, ...],
    agent: str,
    model: str,
    parcelle: str,
    target_branch: str,
    after: tuple[str, ...],
    project: str,
    prompt: str,
) -> None:
    """Give TASK to a new agent in VIGNE, and print the session's name. `-` reads standard input.

    An issue needs no task: `spawn VIGNE --issue 12`, `spawn VIGNE '#12'` or `spawn ISSUE_URL`.
    Several, as in `spawn VIGNE '#12 #13'`, get a session each.
    """
    vigne, *task = (project, *words) if project else words or ("",)
    if task and prompt:
        raise UsageError("The task is given twice. Put all of it in quotes after --prompt.")
    if not vigne or not (task or prompt or issues or "://" in vigne):
        raise UsageError(
            "Name a project and a task: `pinard spawn VIGNE TASK`. An issue is '#12', in quotes."
        )
    text = text_of(task or [prompt])
    if task or prompt:
        check_message(text)
    if len(issues) > 1:
        text = " ".join([*(f"#{number}" for number in issues), text])
    command = Spawn(
        id=new_id(),
        speaker=speaker(),
        vigne=vigne,
        task=text,
        issue=issues[0] if len(issues) == 1 else None,
        agent=agent,
        model=model,
        parcelle=parcelle,
        target_branch=target_branch,
        after=after,
        origin=ORIGIN,
    )
    result = asyncio.run(carry_out(vignoble, command))
    say("\n".join((result.session, *result.more_sessions)))
    remark(result.text)


@click.command()
@click.argument("session")
@with_vignoble
def restore(vignoble: Vignoble, session: str) -> None:
    """Bring back a session that ended or is stuck, with its work and its conversation."""
    say(asyncio.run(carry_out(vignoble, Restore(id=new_id(), speaker=speaker(), session=session))).text)


@click.command(cls=TakesText)
@click.argument("session")
@click.argument("agent")
@click.argument("words", nargs=-1, metavar="[TEXT]")
@click.option("--model", default="", metavar="NAME", help="The agent's model, as that agent names it.")
@with_vignoble
def handoff(vignoble: Vignoble, session: str, agent: str, words: tuple[str, ...], model: str) -> None:
    """Have AGENT go on in the session's workspace. It is given the conversation so far, and TEXT."""
    text = text_of(words)
    command = Handoff(id=new_id(), speaker=speaker(), session=session, agent=agent, model=model, text=text)
    say(asyncio.run(carry_out(vignoble, command)).text)


@click.command()
@click.argument("session")
@with_vignoble
def commit(vignoble: Vignoble, session: str) -> None:
    """Commit what the agent left uncommitted."""
    say(asyncio.run(carry_out(vignoble, Commit(id=new_id(), speaker=speaker(), session=session))).text)


@click.command()
@click.argument("session")
@with_vignoble
def kill(vignoble: Vignoble, session: str) -> None:
    """End a session. It returns once the processes are gone and the work is saved to a git ref."""
    ended = asyncio.run(_kill(vignoble, session))
    saved = f"Its work is saved in {ended.saved_ref}." if ended.saved_ref else "It had no work to save."
    # A detail names what else was saved, or says why the workspace was kept.
    say(f"{ended.id} has ended. {ended.detail or saved} `pinard restore {ended.id}` brings it back.")


async def _kill(vignoble: Vignoble, part: str) -> Session:
    async with connect_as_user(vignoble) as seat:
        name = (
            await seat.bus.command(seat.principal, Kill(id=new_id(), speaker=speaker(), session=part))
        ).session
        async with View.follow(seat.bus, *PUBLIC) as view:
            live = view.current(Session, name)
            if live and (machine := view.current(Machine, live.host)) and not machine.connected:
                raise PinardError(
                    f"{name} will end when its host, {machine.id}, is back. "
                    f"If that is gone for good: pinard hosts remove {machine.id} --force"
                )
            with contextlib.suppress(TimeoutError):
                await view.until(lambda: not view.current(Session, name), _KILL_SECONDS)
            session = await view.get(Session, name)
    if not session:
        raise Unavailable(f"The daemon has not shown that {name} ended. See `pinard status --all`.")
    if not session.ended:
        raise PinardError(f"{name} has not ended yet. {session.detail or 'See `pinard status`.'}")
    return session
