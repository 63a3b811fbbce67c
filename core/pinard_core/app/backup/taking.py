"""Taking a backup. It holds what would be on disk had every process been killed at one moment.

Pinard recovers from that without loss. To get it, the daemon and the live sessions' workers are kept from
saving, and so from acknowledging anything new, while their files and then the bus are copied. What they had
saved and not yet sent is in the files; what they sent meanwhile is a repeat, and is dropped by its id.
"""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from pinard_core.app.backup import archive, contents, streams
from pinard_core.app.backup.archive import Manifest, Repository
from pinard_core.app.backup.streams import Snapshots
from pinard_core.app.backup.work import Gathering
from pinard_core.bus.credentials import outside_url
from pinard_core.bus.server.settings import OwnServer
from pinard_core.bus.subjects import Subjects
from pinard_core.client.records import open_store
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.features.conductors.daemon import roster
from pinard_core.model.errors import PinardError, Refused, Unavailable
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Session
from pinard_core.store.disk import Entry
from pinard_core.supervisor.pids import Taken, exclusive
from pinard_core.system.files import held

HOLD_SECONDS = 20


async def take(vignoble: Vignoble, file: Path, *, secrets: bool) -> tuple[Manifest, list[str]]:
    """Write a backup to the file. Returns its manifest, and what the person should know."""
    if file.exists():
        raise Refused(f"{file} exists. Name a new file.")
    if not file.parent.is_dir():
        raise Refused(f"There is no folder {file.parent}.")
    with tempfile.TemporaryDirectory(prefix=".pinard-backup-", dir=file.parent) as scratch:
        taking = _Taking(vignoble, Path(scratch).absolute() / "archive")
        async with _bus(vignoble, Path(scratch)) as bus:
            manifest = await taking.gather(bus, secrets=secrets)
        # So that a failure leaves no part of a file behind.
        archive.pack(taking.folder, manifest, whole := Path(scratch, "whole"))
        whole.replace(file)
    return manifest, taking.notes


@contextlib.asynccontextmanager
async def _bus(vignoble: Vignoble, scratch: Path) -> AsyncIterator[Snapshots | None]:
    """Reach the bus. None for someone else's server, whose streams hold other vignobles' messages too."""
    async with contextlib.AsyncExitStack() as stack:
        if outside_url(vignoble) or not OwnServer(vignoble).settings():
            yield None
            return
        try:
            stack.enter_context(exclusive(vignoble))
        except Taken:
            opening = streams.of_running(vignoble)
        else:
            opening = streams.of_stopped(vignoble, scratch)
        yield await stack.enter_async_context(opening)


class _Taking:
    def __init__(self, vignoble: Vignoble, folder: Path) -> None:
        self.folder = folder
        self.notes: list[str] = []
        self._vignoble = vignoble
        self._vignes = last_good.load(vignoble).config.vignes
        self._mirror = contents.Mirror(vignoble.root, folder / archive.ROOT)
        self._streams: dict[str, dict[str, Any]] = {}
        self._left_out: list[str] = []

    async def gather(self, bus: Snapshots | None, *, secrets: bool) -> Manifest:
        vignoble, clones = self._vignoble, self.folder.with_name("clones")
        self._mirror.take(contents.configuration(vignoble))
        # Their folders lie outside the vignoble, and the archive holds them as if they were inside.
        conductors = roster.folder(vignoble, "")
        copies = contents.Mirror(conductors, self.folder / archive.ROOT / ".state/conductors")
        copies.take(contents.conductors(conductors))
        if secrets:
            self._mirror.take(contents.secrets(vignoble))
        work = {name: Gathering(vignoble, vigne, clones / name) for name, vigne in self._vignes.items()}
        # Also before the moment, for the branches of sessions that end just after it.
        for name in list(work):
            try:
                await work[name].add_refs(())
            except PinardError as error:
                self._left_out.append(f"The work of {name}: {error}")
                del work[name]
        taken_at, sessions = utc_now(), await self._copy_one_moment(bus)
        self._mirror.take(contents.saved((vignoble.state / "workers").glob("*")))
        repositories = {}
        for name, gathering in work.items():
            await self._add_work(name, gathering, [s for s in sessions if s.vigne == name and not s.conducts])
            path = self._vignes[name].path
            repositories[name] = Repository(
                path=path, workspaces=vignoble.workspaces(path), refs=gathering.refs
            )
        return Manifest(
            vignoble=vignoble.name,
            root=vignoble.root,
            taken_at=taken_at,
            secrets=secrets,
            repositories=repositories,
            streams=self._streams,
            left_out=tuple(self._left_out),
        )

    async def _copy_one_moment(self, bus: Snapshots | None) -> list[Session]:
        """Copy the records and the bus while nothing can be saved. Returns the sessions that were live."""
        vignoble, mirror, names = self._vignoble, self._mirror, Subjects(self._vignoble.name)
        workers = vignoble.state / "workers"
        # Most is copied beforehand, to keep the hold short.
        folders = set(workers.glob("*"))
        mirror.take([*(records := contents.records(vignoble)), *contents.workers(folders)])
        mirror.take(contents.rest(vignoble))
        # The bot is not held, so its cursors are copied before what they point into.
        first, files = [f"KV_{names.own('notes')}", f"KV_{names.own('view')}"], names.own("files")
        present = await bus.names() if bus else []
        with contextlib.ExitStack() as holds:
            holds.enter_context(held(vignoble.state / Entry.table))
            # The daemon may still be filing changes that it had saved.
            while mirror.take({*records, *(records := contents.records(vignoble))}):
                pass
            sessions = self._live_sessions()
            live = {workers / session.id for session in sessions}
            for folder in live:
                holds.enter_context(held(folder))
            mirror.take(contents.workers(live | set(workers.glob("*")) - folders))
            mirror.take(contents.rest(vignoble))
            try:
                async with asyncio.timeout(HOLD_SECONDS):
                    for stream in sorted(present, key=lambda name: (name not in first, name)):
                        if stream != files:
                            await self._add_stream(bus, stream)
            except TimeoutError:
                raise Unavailable(
                    f"Copying the bus took over {HOLD_SECONDS} s, and work waits meanwhile. "
                    "Run `pinard gc` to make it smaller, and try again."
                ) from None
        # Attachments are large and never change, and each is there before the message that names it.
        if files in present:
            await self._add_stream(bus, files)
        return sessions

    def _live_sessions(self) -> list[Session]:
        store = open_store(self._vignoble)
        for path in sorted(store.disk.damaged):
            self.notes.append(f"{path} is damaged, and is saved as it is.")
            if path.parent.name == Session.table:
                self._left_out.append(
                    f"The uncommitted work of {path.stem}: its record is damaged. Put back a copy of it."
                )
        return list(store.live(Session).values())

    async def _add_stream(self, bus: Snapshots | None, stream: str) -> None:
        assert bus
        self._streams[stream] = await bus.save(stream, self.folder / archive.BUS / stream)

    async def _add_work(self, name: str, gathering: Gathering, sessions: list[Session]) -> None:
        workers = self._vignoble.state / "workers"
        for session in sessions:
            folder = workers / session.id
            copy = self.folder / archive.ROOT / folder.relative_to(self._vignoble.root)
            try:
                too_large = await gathering.add_workspace(session, folder, copy)
                self._left_out += (f"Some files of {session.id}: {why}" for why in too_large)
            except (PinardError, OSError) as error:
                self._left_out.append(f"The uncommitted work of {session.id}: {error}")
        # Last, as a session may have ended meanwhile and left its work in a ref and in its folder.
        self._mirror.take(contents.saved(workers / session.id for session in sessions))
        await gathering.add_refs(sessions)
        await gathering.pack(self.folder / archive.GIT / name)
