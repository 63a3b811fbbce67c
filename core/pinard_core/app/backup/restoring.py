"""Restoring a backup. All is made aside and checked, and `.state` comes into place last, in one rename."""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

from pydantic import ValidationError

from pinard_core.app.backup import archive, streams, work
from pinard_core.app.backup.archive import Manifest
from pinard_core.bus.credentials import outside_url
from pinard_core.bus.server.settings import OwnServer
from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.features.conductors.daemon import roster
from pinard_core.git import worktrees
from pinard_core.git.runner import Git
from pinard_core.model.errors import ConfigError, Refused
from pinard_core.model.sessions import Session
from pinard_core.plugins.workspaces import prepared
from pinard_core.sandbox.environment import git_environment
from pinard_core.store.disk import Disk, Entry
from pinard_core.supervisor.pids import exclusive
from pinard_core.system.files import sync_path, sync_tree, write_through

_EDIT = "If the project is now elsewhere, change its `path` in {} and run this again with --keep-config."


async def restore(file: Path, vignoble: Vignoble, *, keep_config: bool) -> tuple[Manifest, list[str]]:
    """Restore the file. Returns its manifest, and what the person should know."""
    _require_unused(vignoble)
    made = not vignoble.root.exists()
    vignoble.root.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".pinard-restore-", dir=vignoble.root) as scratch:
            manifest = archive.unpack(file, Path(scratch))
            _check(file, manifest, vignoble)
            return manifest, await _Restoring(vignoble, manifest, Path(scratch)).run(keep_config)
    finally:
        if made and not any(vignoble.root.iterdir()):
            vignoble.root.rmdir()


def _require_unused(vignoble: Vignoble) -> None:
    if vignoble.state.exists():
        with exclusive(vignoble):
            if any(path.suffix != ".lock" for path in vignoble.state.iterdir()):
                raise Refused(
                    f"{vignoble.root} is not empty: Pinard has run there. Restore into a new folder, "
                    "or move this one away."
                )


def _check(file: Path, manifest: Manifest, vignoble: Vignoble) -> None:
    names = (*manifest.streams, *manifest.repositories)
    refs = (
        f"{name} {commit}" for held in manifest.repositories.values() for name, commit in held.refs.items()
    )
    if not all(re.fullmatch(r"\w[\w-]*", name) for name in names) or not all(
        re.fullmatch(r"refs/(heads|pinard)/\S+ [0-9a-f]{40,64}", ref) for ref in refs
    ):
        raise Refused(f"{file} names a stream, project or ref that no vignoble could have.")
    if manifest.vignoble != vignoble.name:
        raise Refused(
            f"That is a backup of '{manifest.vignoble}', and a vignoble is named after its folder. "
            f"Restore into a folder named {manifest.vignoble} or vignoble-{manifest.vignoble}."
        )


class _Restoring:
    def __init__(self, vignoble: Vignoble, manifest: Manifest, scratch: Path) -> None:
        self._vignoble, self._manifest, self._scratch = vignoble, manifest, scratch
        self._files = scratch / archive.ROOT
        self._notes: list[str] = []

    async def run(self, keep_config: bool) -> list[str]:
        self._place_configuration(keep_config)
        vignoble = self._vignoble
        vignes = load(vignoble).vignes
        # Under the vignoble's name, which its subjects carry.
        staged = Vignoble(self._scratch / f"vignoble-{vignoble.name}")
        vars(staged)["env"] = vignoble.env
        (self._files / ".state").mkdir(exist_ok=True)
        self._files.rename(staged.root)
        staged.state.chmod(0o700)
        gits = {name: await self._checked_repository(name, vignes) for name in self._manifest.repositories}
        self._relocate(disk := Disk(staged.state), vignes)
        for path in sorted(disk.damaged):
            self._notes.append(
                f"{vignoble.root / path.relative_to(staged.root)} was damaged when it was saved."
            )
        await self._load_bus(staged)
        for name, git in gits.items():
            await self._put_work_back(name, git)
        _require_unused(vignoble)
        self._put_conductors_back(disk, staged)
        shutil.rmtree(vignoble.state, ignore_errors=True)
        sync_tree(staged.state)
        staged.state.rename(vignoble.state)
        sync_path(vignoble.root)
        return self._notes

    def _place_configuration(self, keep: bool) -> None:
        """Put the configuration in place first, so that a person can edit it if a project has moved."""
        found = (path.relative_to(self._files) for path in self._files.rglob("*") if path.is_file())
        names = [name for name in found if name.parts[0] != ".state"]
        root = self._vignoble.root
        for name in names:
            if not (root / name).parent.resolve().is_relative_to(root):
                raise Refused(f"{root / name} lies behind a link that leads out of the vignoble.")
            if (root / name).exists() and not keep and not self._same(name):
                raise Refused(
                    f"{root} is not empty: its {name} differs from the backup's. Restore into a new folder, "
                    "or add --keep-config to keep the files that are there."
                )
        for name in names:
            if not (root / name).exists():
                write_through(root / name, (self._files / name).read_bytes())

    def _same(self, name: Path) -> bool:
        return (self._vignoble.root / name).read_bytes() == (self._files / name).read_bytes()

    async def _checked_repository(self, name: str, vignes: dict[str, Vigne]) -> Git:
        if name not in vignes:
            raise ConfigError(f"The backup has work of '{name}', which vignes.yaml lacks. Put it back.")
        git = Git(vignes[name].path, git_environment(self._vignoble.env))
        try:
            await work.check(git, self._scratch / archive.GIT / name, self._manifest.repositories[name].refs)
        except Refused as error:
            raise Refused(f"{error} {_EDIT.format(self._vignoble.config_file)}") from None
        for path in await self._old_worktrees(name, git):
            if path.exists() and not prepared.is_unused(path):
                raise Refused(
                    f"{git.folder} still has the workspace {path}, and two vignobles cannot share a session. "
                    "Stop the old one and move its workspaces away, or restore against another clone."
                )
        return git

    async def _old_worktrees(self, name: str, git: Git) -> list[Path]:
        held = self._manifest.repositories[name]
        listed = await git("worktree", "list", "--porcelain")
        paths = map(Path, re.findall(r"^worktree (.*)$", listed, re.MULTILINE))
        ours = (held.workspaces, self._manifest.root / "workspaces", self._vignoble.workspaces(git.folder))
        return [path for path in paths if path.parent in ours]

    async def _put_work_back(self, name: str, git: Git) -> None:
        for path in await self._old_worktrees(name, git):
            # Its folder is gone, and git would still count its branch as checked out.
            if not path.exists() and (entry := await worktrees.entry_of(git, path)):
                shutil.rmtree(entry)
        aside = f"refs/pinard/restored/{self._manifest.taken_at:%Y%m%d-%H%M%S}"
        folder, refs = self._scratch / archive.GIT / name, self._manifest.repositories[name].refs
        for ref in await work.put_back(git, folder, refs, aside):
            ours = ref.replace("refs", aside, 1)
            self._notes.append(f"{git.folder} has another {ref}, which stays. The backup's is {ours}.")

    def _put_conductors_back(self, disk: Disk, staged: Vignoble) -> None:
        for session in (*disk.all(Session, ended=False), *disk.all(Session, ended=True)):
            copy, folder = staged.state / "conductors" / session.id, roster.folder(self._vignoble, session.id)
            if session.workspace == str(folder) and copy.is_dir():
                # One that is there is an agent's, and may have links that would lead a write elsewhere.
                if not folder.exists():
                    shutil.copytree(copy, folder)
                shutil.rmtree(copy)

    def _relocate(self, disk: Disk, vignes: dict[str, Vigne]) -> None:
        """Rewrite the folders in sessions' records, which are those of the machine that they were on."""
        manifest, vignoble = self._manifest, self._vignoble

        def moved(session: Session) -> Session:
            was, old = Path(session.workspace), manifest.repositories.get(session.vigne)
            if was.is_relative_to(manifest.root) and not session.host:
                # An agent finds its conversation by its folder, so one from the first release stays inside.
                session = session.but(workspace=str(vignoble.root / was.relative_to(manifest.root)))
            elif session.conducts:
                session = session.but(workspace=str(roster.folder(vignoble, session.id)))
            elif old and was.parent == old.workspaces:
                session = session.but(
                    workspace=str(vignoble.workspaces(vignes[session.vigne].path) / was.name)
                )
            if not old:
                return session
            path = vignes[session.vigne].path
            return session.but(push_url=path.as_uri()) if session.push_url == old.path.as_uri() else session

        for session in (*disk.all(Session, ended=False), *disk.all(Session, ended=True)):
            if moved(session) != session:
                disk.write(moved(session))
        for entry in disk.all(Entry, ended=False):
            # The daemon reports a change that is damaged inside.
            with contextlib.suppress(ValidationError):
                records = [
                    (table, moved(Session.model_validate(fields)).model_dump(mode="json"))
                    if table == Session.table
                    else (table, fields)
                    for table, fields in entry.records
                ]
                disk.write(entry.but(records=records))

    async def _load_bus(self, staged: Vignoble) -> None:
        if not self._manifest.streams:
            return
        if outside_url(staged):
            raise Refused("The backup is of Pinard's own bus. Unset PINARD_NATS_URL to restore it.")
        OwnServer(staged).prepare()
        async with streams.of_stopped(staged, self._scratch) as bus:
            for name, described in self._manifest.streams.items():
                await bus.load(name, described, self._scratch / archive.BUS / name)
