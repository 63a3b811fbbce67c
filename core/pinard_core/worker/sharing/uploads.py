"""Putting the files that an agent shows on the bus, for the surfaces to fetch."""

import asyncio
import base64
import contextlib
import mimetypes
import tempfile
import time
from collections.abc import Awaitable, Sequence
from functools import partial
from pathlib import Path

from pinard_core.agent_side.tools import FILES_A_TURN, Share
from pinard_core.git.runner import Git
from pinard_core.model.commands import Result
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.events import FileShared
from pinard_core.model.names import digest
from pinard_core.model.text import first_few, headline, printable
from pinard_core.system.service import retry_forever
from pinard_core.worker.acp.agent import Agent
from pinard_core.worker.acp.updates import Embedded
from pinard_core.worker.session.context import Context
from pinard_core.worker.sharing import folders
from pinard_core.worker.sharing.folders import Folder
from pinard_core.worker.sharing.links import Link, links_in
from pinard_core.worker.tools.tool_socket import Caller

_UPLOAD_SECONDS = 30
_MOST_LINKS = 50
_NAMED = 10
_TOO_MANY = f"the limit is {FILES_A_TURN} files in a turn"


class Uploads:
    def __init__(self, context: Context, agent: Agent) -> None:
        self._context = context
        self._agent = agent
        self._assignment = assignment = context.assignment
        self._workspace = Path(context.session.workspace)
        self._git = Git(self._workspace, assignment.git_env, sandbox=assignment.sandbox)
        self._started = time.time()
        self._temporary: Path | None = None
        # The content of each file that this turn has shared, as a digest.
        self.shared: set[str] = set()

    def open(self) -> dict[str, str]:
        """Give an agent that has no sandbox a temporary folder of its own. Returns its variable."""
        if self._assignment.sandbox:
            return {}
        usual = self._assignment.agent_env.get("TMPDIR", "")
        self._temporary = Path(
            tempfile.mkdtemp(prefix="pinard-", dir=usual if usual and Path(usual).is_dir() else "/tmp")
        )
        return {"TMPDIR": str(self._temporary)}

    def close(self) -> None:
        """Remove that folder if it is empty. What an agent left there is for the system to expire."""
        if self._temporary:
            with contextlib.suppress(OSError):
                self._temporary.rmdir()

    async def call(self, wanted: Share, caller: Caller) -> None:
        """The tool `share`."""
        try:
            event = await self._upload_path(wanted.path, wanted.caption)
        except PinardError as error:
            raise Refused(_left_out(wanted.path, error)) from None
        if event:
            self._context.outbox.emit(event)
        await caller.answer(Result(text="Shared." if event else "You have shared that already."))

    async def of_answer(self, text: str, embedded: Sequence[Embedded]) -> tuple[list[FileShared], str]:
        """Upload what an answer holds and links. Returns their events, and words for what was left out."""
        events, notes = [], []

        async def attempt(name: str, upload: Awaitable[FileShared | None]) -> None:
            try:
                if event := await upload:
                    events.append(event)
            except PinardError as error:
                notes.append(_left_out(name, error))

        for each in embedded:
            await attempt(each.name, self._upload_embedded(each))
        found = await asyncio.to_thread(links_in, text) if "](" in text else []
        links = list(dict.fromkeys(link for link in found if not link.lines))
        for link in links[:_MOST_LINKS]:
            await attempt(link.path, self._upload_link(link))
        if links[_MOST_LINKS:]:
            notes.insert(0, f"Only the first {_MOST_LINKS} links were looked at for files to share.")
        return events, "\n".join(first_few(list(dict.fromkeys(notes)), _NAMED))

    async def _upload_embedded(self, embedded: Embedded) -> FileShared | None:
        if not embedded.data and len(self.shared) >= FILES_A_TURN:
            raise Refused(_TOO_MANY)
        try:
            data = await asyncio.to_thread(base64.b64decode, embedded.data)
        except ValueError:
            raise Refused("its data is damaged") from None
        return await self._upload(embedded.name, data, "")

    async def _upload_link(self, link: Link) -> FileShared | None:
        if not (link.image or await self._is_made(self._workspace / link.path)):
            return None
        return await self._upload_path(link.path, "" if link.label in link.path else link.label)

    async def _is_made(self, path: Path) -> bool:
        """Whether the agent made it. The project's files are in the diff, and its set-up may hold secrets."""
        if path.name.startswith("."):
            return False
        if not await asyncio.to_thread(lambda: folders.is_new_file(path, self._folders(), self._started)):
            return False
        session = self._context.session
        for root in (self._workspace, self._workspace.resolve()):
            if path.is_relative_to(root) and not session.conducts:
                return await self._is_new_work(path.relative_to(root))
        return True

    async def _is_new_work(self, name: Path) -> bool:
        # Ignored files and dotted folders are where projects keep their credentials.
        if any(part.startswith(".") for part in name.parts):
            return False
        on_target, ignored = await asyncio.gather(
            self._git.attempt("cat-file", "-e", f"{self._context.session.target_ref}:./{name}"),
            self._git.attempt("check-ignore", "--quiet", "--", f"./{name}"),
        )
        return bool(on_target.code) and ignored.code == 1

    async def _upload_path(self, name: str, caption: str) -> FileShared | None:
        path = self._workspace / name
        data = await asyncio.to_thread(lambda: folders.read(path, self._folders()))
        return await self._upload(path.name, data, caption)

    async def _upload(self, name: str, data: bytes, caption: str) -> FileShared | None:
        """The event for a file that is now on the bus. None if this turn has shared it already."""
        folders.check_size(data)
        redact = self._context.redact
        # As Latin-1, any bytes are text, and come back the same.
        text = await asyncio.to_thread(redact, data.decode("latin-1"))
        if (mark := digest(text)) in self.shared:
            return None
        if len(self.shared) >= FILES_A_TURN:
            raise Refused(_TOO_MANY)
        self.shared.add(mark)
        name, kind = headline(redact(printable(name)), 200), mimetypes.guess_type(name)[0] or ""
        put = partial(
            self._context.bus.put_file, name, kind, text.encode("latin-1"), self._context.session.id
        )
        try:
            async with asyncio.timeout(_UPLOAD_SECONDS):
                return FileShared(file=await retry_forever(put), caption=redact(printable(caption)))
        except (TimeoutError, PinardError):
            self.shared.discard(mark)
            raise Refused("the bus did not take it") from None

    def _folders(self) -> list[Folder]:
        own = [path for path in (self._workspace, self._temporary) if path]
        # An agent may know a folder by where it really is.
        found = [Folder(name, path) for path in own for name in (path, path.resolve())]
        if sandbox := self._assignment.sandbox:
            found += folders.sandbox_temporary(sandbox, self._agent.process)
        return found


def _left_out(name: str, why: PinardError) -> str:
    return f"`{headline(printable(name), 200)}` was not shared: {why}."
