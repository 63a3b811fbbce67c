"""`checkout`: takes a session over in the user's own clone, and hands it back."""

import asyncio
import contextlib
import shlex
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from pinard_core.bus.view import View
from pinard_core.cli.call import Call, following
from pinard_core.client.identity import ClientIdentity
from pinard_core.client.output import say
from pinard_core.client.records import open_store
from pinard_core.config_files import last_good
from pinard_core.features.takeover.model import Takeover, check_returnable, check_takeable
from pinard_core.git.runner import Git
from pinard_core.git.takeover_branch import TakeoverBranch, clone_around
from pinard_core.model.errors import PinardError, Refused, Unavailable, UsageError
from pinard_core.model.sessions import Session
from pinard_core.model.text import first_few
from pinard_core.sandbox.environment import git_environment, without_checkout

_SECONDS = 300


async def checkout(call: Call) -> None:
    back = call.request.values.get("back")
    if call.request.text and not back:
        raise UsageError(
            "A message goes with --back. To name a session by several words, put them in quotes."
        )
    async with following(call.vignoble) as (client, view):
        run = _Run(call, client, view, await view.session(call.request.session))
        await (run.hand_back() if back else run.take())


class _Run:
    def __init__(self, call: Call, client: ClientIdentity, view: View, session: Session) -> None:
        self._call, self._client, self._view, self._session = call, client, view, session
        self._vignoble = call.vignoble

    async def take(self) -> None:
        session, latest = self._session, await self._settled()
        held = latest if latest and not latest.over else None
        check_takeable(session)
        project = self._project()
        clone = await self._clone(project, held)
        project = clone.at(project.folder)
        async with self._branch(clone) as branch:
            if not held:
                await branch.check(latest.handed_back if latest else "")
            takeover = await self._give(clone=str(clone.folder))
            try:
                obstacle = await branch.place(
                    project,
                    takeover.taken,
                    takeover.handed_back,
                    target=session.target_ref,
                    vignoble=self._vignoble.root.resolve(),
                )
            except PinardError:
                if not held:
                    await self._give(back=True)
                raise
        again = shlex.join(("pinard", "checkout", session.id, "--vignoble", str(self._vignoble.root)))
        say(f"You have {session.id}. Its agent, its messages and its merge wait for you.")
        if obstacle:
            say(f"Its work is on the branch {branch.name} in {branch.folder}, which is not checked out.")
            say(f"{obstacle}\nThe same command, run again, switches to the branch if the way is clear.")
        else:
            say(f"Its work is checked out in {branch.folder}, on the branch {branch.name}.")
        say(f"To hand it back, with a message for the agent if you like:\n  {again} --back")

    async def hand_back(self) -> None:
        takeover = check_returnable(self._session, await self._settled())
        if takeover.over:
            unsent = " Your message was not sent now: use `pinard send`." if self._call.request.text else ""
            return say(f"{takeover.id} has been handed back already.{unsent}")
        project = self._project()
        clone = await self._clone(project, takeover)
        async with self._branch(clone) as branch:
            state, left_out = await branch.send(clone.at(project.folder), takeover.taken)
            say((await self._give(back=True, state=state)).outcome)
            await branch.forget()
        if left_out:
            say(f"Left out, as they are not part of this work: {', '.join(first_few(left_out, 10))}.")
        if not state:
            say(f"{branch.folder} does not have this takeover's branch, {branch.name}.")
        elif branch.checked_out:
            say(f"{branch.folder} is as you left it, on {branch.name}.")
        else:
            say(f"{branch.name} is not checked out in {branch.folder}, so only its commits were sent.")
        return None

    def _project(self) -> Git:
        vigne = last_good.load(self._vignoble).config.vigne(self._session.vigne)
        return Git(vigne.path, without_checkout(git_environment(self._vignoble.env), vigne.path))

    async def _clone(self, project: Git, held: Takeover | None) -> Git:
        """The clone that has the takeover already, else the one that the user is in, else the project's."""
        folder = Path(held.clone) if held and Path(held.clone).is_dir() else await self._clone_here(project)
        # A folder of the clone that is on the PATH could hold the agent's own `git`.
        return Git(folder, without_checkout(project.env, folder))

    async def _clone_here(self, project: Git) -> Path:
        here, workspaces = Path.cwd(), self._vignoble.workspaces(project.folder)
        # An agent's workspace is a clone too, and its settings must not be used outside its sandbox.
        if any(here.is_relative_to(each.resolve()) for each in (workspaces, Path(self._session.workspace))):
            here = project.folder
        return await clone_around(project, here)

    @contextlib.asynccontextmanager
    async def _branch(self, clone: Git) -> AsyncIterator[TakeoverBranch]:
        try:
            with FileLock(await TakeoverBranch.notes_folder(clone) / "lock", timeout=0):
                yield await TakeoverBranch.open(clone, self._session.id)
        except Timeout:
            raise Refused(f"Another `pinard checkout` is running in {clone.folder}. Wait for it.") from None

    async def _give(self, **values: object) -> Takeover:
        """Give the command, and wait for its outcome. A refusal is raised."""
        command = self._call.command(session=self._session.id, **values)
        await self._client.bus.command(self._client.principal, command)
        takeover = await self._settled()
        assert takeover, "the command saved it"
        if takeover.refused and (takeover.over or takeover.command == command.id):
            raise Refused(takeover.outcome)
        return takeover

    async def _settled(self) -> Takeover | None:
        """The session's latest takeover, once the daemon has nothing more to do for it."""
        id = self._session.id

        def differs_from(seen: Session | None) -> bool:
            return self._view.current(Session, id) is not seen

        try:
            async with asyncio.timeout(_SECONDS):
                while True:
                    # Each stage rewords the session's hold.
                    seen, found = (
                        self._view.current(Session, id),
                        open_store(self._vignoble).get(Takeover, id),
                    )
                    if not found or found.settled:
                        return found
                    await self._view.until(partial(differs_from, seen), _SECONDS)
        except TimeoutError:
            raise Unavailable("That is saved, and not done yet. Run the same command again later.") from None
