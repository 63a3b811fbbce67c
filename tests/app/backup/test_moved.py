"""A vignoble that is moved while it is down goes on with its sessions' work."""

from pathlib import Path

import pytest

from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git.runner import Git
from pinard_core.host import moved
from pinard_core.model.commands import Kill, Restore
from pinard_core.model.events import TurnEnded
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.workspace import WorkspaceContext
from tests.host.support import Repository
from tests.support.records import a_session


@pytest.mark.parametrize("kind", ["worktree", "clone"])
@pytest.mark.parametrize(
    "what", ["vignoble", pytest.param("parent", marks=pytest.mark.long), "parent and project"]
)
async def test_a_moved_vignoble_keeps_its_uncommitted_work(tmp_path, kind, what):
    def workspace():
        folder = vignoble.state / "workers/one"
        folder.mkdir(parents=True, exist_ok=True)
        context = WorkspaceContext(session, vigne, Git(vigne.path, repo.env), repo.env, folder)
        return registry.load("workspace", kind)(context)

    old, new = tmp_path / "old", tmp_path / "new"
    (vignoble := Vignoble(old / "vignoble-test")).root.mkdir(parents=True)
    repo = Repository((old if "project" in what else tmp_path) / "api", tmp_path)
    vigne = Vigne(path=repo.path, post_create=("pwd > made.local",) if what == "parent" else ())
    path = vignoble.workspaces(repo.path) / "one"
    session = a_session("one", workspace=str(path), push_url=repo.path.as_uri())
    await workspace().create()
    repo.commit({"c.txt": "committed\n"}, at=path)
    (path / "a.txt").write_text("uncommitted\n")

    if what == "vignoble":
        new.mkdir()
        vignoble.root.rename(new / "vignoble-test")
    else:
        old.rename(new)
    vignoble = Vignoble(new / "vignoble-test")
    vigne = vigne.but(path=new / "api") if "project" in what else vigne
    session = moved.follow(vignoble, session, vigne)
    assert moved.follow(vignoble, session, vigne) is session
    await workspace().create()

    path = Path(session.workspace)
    assert old.exists() == (what == "vignoble")
    assert repo.git("status", "--porcelain", at=path) == " M a.txt"
    assert repo.git("show", "HEAD:c.txt", "HEAD:b.txt", at=path).split() == ["committed", "b"]
    assert session.push_url == vigne.path.as_uri()
    if vigne.post_create:
        assert (path / "made.local").read_text() == f"{path}\n"
    assert repo.git("show", f"{await workspace().remove()}:a.txt", at=vigne.path) == "uncommitted"


@pytest.mark.long
async def test_down_move_up_and_then_an_ignored_file_outlives_a_kill_until_gc(site):
    site.use_defaults()
    site.commit(".gitignore", "out/\n")
    (old := site.folder / "old").mkdir()
    site.root = site.root.rename(old / site.root.name)
    await site.up()
    id = await site.spawn("!do echo draft > c.txt; mkdir out; echo 1,2 > out/report.csv")
    await site.event(id, TurnEnded)
    await site.pinard("down")
    await site.supervisor.wait()
    site.root = old.rename(site.folder / "new") / site.root.name

    await site.up()
    await site.does(id, "git status --porcelain > out/status")
    path = Path((await site.session(id)).workspace)
    assert ((path / "out/status").read_text(), old.exists()) == ("?? c.txt\n", False)

    assert "out/report.csv" in (await site.pinard("kill", id)).out
    assert not path.exists()
    await site.command(Restore, session=id)
    await site.does(id, "cp out/report.csv out/again")
    assert (path / "out/again").read_text() == "1,2\n"

    await site.command(Kill, session=id)
    await site.session(id, state="terminated")
    assert not (await site.pinard("gc", "--json")).json["ignored_files"]
    site.configure(retention={"ignored_files": "0s"})
    [file] = (await site.pinard("gc", "--json")).json["ignored_files"]
    assert not Path(file).exists()
    assert site.git("show", f"refs/pinard/saved/{id}:c.txt") == "draft"
