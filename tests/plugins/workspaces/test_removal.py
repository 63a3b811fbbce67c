"""Removing a workspace saves all that exists only there, and a restore brings it back."""

import os
import shutil
import subprocess
from dataclasses import dataclass

import pytest

from pinard_core.config.schema import Vigne
from pinard_core.git import worktrees
from pinard_core.git.runner import Git
from pinard_core.model.errors import PinardError
from pinard_core.model.workspaces import removal
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.workspace import WorkspaceContext
from pinard_core.plugins.workspaces import gaps, saved_work, tarballs
from tests.host.support import Repository
from tests.support.records import a_session

SAVED, EXPIRING = "refs/pinard/saved/one", "refs/pinard/expiring/one"
HELPERS = """
git() { command git -c user.name=Dev -c user.email=dev@example.com -c protocol.file.allow=always "$@"; }
commit() { echo "$2" > "$1"; git add -f "$1"; git commit -qm "$2"; }
"""
LOOK = """
git status --porcelain=v2 --branch -uall --ignored; git ls-files -s; git stash list
(git reflog --format=%H; git rev-parse HEAD) | sort -u
git status | grep -i 'currently\\|progress\\|middle' || true
"""
DIVERGED = (
    "git switch -qc side; commit a.txt theirs; commit b.txt more; git switch -q pinard/one; commit a.txt ours"
)


@dataclass
class Bench:
    repo: Repository
    kind: str

    def __post_init__(self):
        self.top = self.repo.path.parent
        self.path, self.folder = self.top / "workspaces/one", self.top / "session"
        self.folder.mkdir()
        self.settings = {}

    @property
    def workspace(self):
        repo, vigne = self.repo, Vigne(path=self.repo.path, **self.settings)
        session = a_session("one", workspace=str(self.path), push_url=repo.path.as_uri(), ending="killed")
        sandbox = None
        if self.kind == "confined":
            sandbox = worktrees.sandbox_for(self.top / "vignoble", repo.env, vigne, self.path)
        context = WorkspaceContext(
            session, vigne, Git(repo.path, repo.env, sandbox=sandbox), repo.env, self.folder
        )
        return registry.load("workspace", "worktree" if self.kind == "worktree" else "clone")(context)

    @property
    def words(self):
        return saved_work.words_in(self.folder)

    def sh(self, script, at=None):
        argv = ["sh", "-ec", HELPERS + script]
        done = subprocess.run(argv, cwd=at or self.path, env=self.repo.env, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return os.fsdecode(done.stdout).strip()

    def files(self):
        found = (p for p in self.path.rglob("*") if ".git" not in p.parts and (p.is_symlink() or p.is_file()))
        return {p: p.readlink() if p.is_symlink() else (p.read_bytes(), p.stat().st_mode) for p in found}

    async def round_trip(self):
        """Remove it, prune all that no ref holds, and restore it."""
        before = self.sh(LOOK), self.files()
        ref, words = await self.workspace.remove(), self.words
        assert not self.path.exists()
        self.repo.git("gc", "-q", "--prune=now")
        await self.workspace.create()
        assert (self.sh(LOOK), self.files()) == before
        return ref, words


def bench_of(*kinds):
    return pytest.mark.parametrize("bench", kinds, indirect=True)


@pytest.fixture(params=["worktree", "clone"])
def bench(request, tmp_path):
    return Bench(Repository(tmp_path / "my repo", tmp_path), request.param)


@bench_of("worktree", "confined")
async def test_a_stopped_rebase_with_an_autostash_goes_on_after_a_restore(bench):
    await bench.workspace.create()
    bench.sh(f"{DIVERGED}; echo stashed > .gitignore; git rebase --autostash side || true")
    assert await bench.round_trip() == (SAVED, "")
    bench.sh("echo both > a.txt; git add a.txt; GIT_EDITOR=true git rebase --continue")
    assert bench.sh("git branch --show-current; cat .gitignore") == "pinard/one\nstashed"


@pytest.mark.long
@pytest.mark.parametrize(
    ("bench", "start", "end"),
    [
        ("worktree", "git merge --autostash side", "git merge --abort"),
        ("clone", "git cherry-pick side~ side", "git cherry-pick --abort"),
        ("worktree", "commit a.txt later; git revert HEAD~", "git revert --abort"),
        ("clone", "git format-patch -2 --stdout side | git am -3", "git am --abort"),
        (
            "clone",
            "commit c 1; commit c 2; git bisect start HEAD HEAD~3",
            "git bisect good; git bisect reset",
        ),
    ],
    indirect=["bench"],
)
async def test_any_stopped_operation_comes_back_with_its_index(bench, start, end):
    await bench.workspace.create()
    bench.sh(f"{DIVERGED}; {start} || true; echo staged > new; git add new; echo edited > new")
    await bench.round_trip()
    bench.sh(f"git add new; {end}")


@pytest.mark.parametrize("leave", ["git switch -q pinard/one", "git reset -q --hard HEAD~"])
async def test_a_commit_that_only_the_reflog_knows_is_saved_and_said_to_be(bench, leave):
    await bench.workspace.create()
    commit = bench.sh(f"git switch -q --detach; commit c.txt only; git rev-parse HEAD; {leave}")
    for _ in range(2):
        assert await bench.workspace.remove() == SAVED
        assert commit in bench.repo.git("rev-list", SAVED)
        await bench.workspace.create()


async def test_the_drafts_of_a_merged_commit_are_not_called_work(bench):
    await bench.workspace.create()
    draft = bench.sh(
        "commit c.txt one; git rev-parse HEAD; echo two > c.txt; git commit -qa --amend --no-edit"
    )
    bench.repo.git("pull", "-q", bench.path, "pinard/one")
    bench.repo.git("update-ref", "refs/pinard/targets/main", "main")
    assert await bench.workspace.remove() == EXPIRING
    assert bench.words.startswith("It had no unmerged work.")
    assert draft in bench.repo.git("rev-list", EXPIRING)


@bench_of("worktree")
async def test_a_staged_version_outlives_a_restore_onto_a_branch_that_has_moved(bench):
    await bench.workspace.create()
    blob = bench.sh("echo staged > a.txt; git add a.txt; echo edited > a.txt; git rev-parse :a.txt")
    await bench.workspace.remove()
    bench.repo.git("branch", "-f", "pinard/one", bench.repo.commit({"b.txt": "later\n"}))
    await bench.workspace.create()
    assert "none is staged" in gaps.take(bench.folder)
    assert blob in bench.repo.git("rev-list", "--objects", await bench.workspace.remove())


@bench_of("worktree")
async def test_a_stash_counts_as_work_only_for_the_session_that_made_it(bench):
    bench.sh("echo users > a.txt; git stash -q", at=bench.repo.path)
    await bench.workspace.create()
    assert await bench.workspace.remove() == ""
    await bench.workspace.create()
    bench.sh("echo agents > a.txt; git stash -q")
    assert (await bench.round_trip())[0] == SAVED


@bench_of("clone")
async def test_stashes_tags_and_notes_of_a_separate_repository_come_back(bench):
    await bench.workspace.create()
    bench.sh(
        "for n in 1 2; do echo $n > a.txt; git stash -q; done; git tag -am why v1; git notes add -m noted"
    )
    assert (await bench.round_trip())[0] == SAVED
    assert bench.sh("git show stash@{1}:a.txt; git tag -n; git notes show").split() == [
        "1",
        "v1",
        "why",
        "noted",
    ]
    assert bench.repo.git("tag") == bench.repo.git("stash", "list") == ""


@bench_of("worktree", pytest.param("confined", marks=pytest.mark.long))
async def test_ignored_files_come_back_and_stay_out_of_the_users_repository(bench):
    bench.repo.commit({".gitignore": "out/\n*.local\nnode_modules\n.venv\n"})
    bench.settings = {"post_create": ["mkdir out; echo made > out/made; echo made > edited.local"]}
    await bench.workspace.create()
    bench.sh(
        "echo 1,2 > out/report.csv; echo mine > edited.local; chmod 700 edited.local; ln -s ../.. out/up"
    )
    (bench.path / os.fsdecode(b"out/-odd \xff\n*name")).write_text("odd")
    os.mkfifo(bench.path / "out/pipe")
    ref, words = await bench.round_trip()
    assert ref == EXPIRING and "out/report.csv" in words and "out/made" not in words
    blob = bench.sh("git hash-object out/report.csv")
    assert blob not in bench.repo.git("cat-file", "--batch-all-objects", "--batch-check")
    assert (await bench.round_trip())[0] == EXPIRING


@bench_of("worktree")
async def test_an_ignored_file_comes_back_beside_one_that_the_target_now_tracks(bench):
    await bench.workspace.create()
    bench.sh("echo mine > x.local")
    await bench.workspace.remove()
    bench.sh("echo theirs > x.local; git add -f x.local; git commit -qm Track", bench.repo.path)
    await bench.workspace.create()
    assert bench.sh("cat x.local x.local.restored").split() == ["theirs", "mine"]


async def test_what_set_up_made_and_caches_are_no_work(bench):
    bench.repo.commit({".gitignore": "out/\nnode_modules\nenv\ntarget\n__pycache__\n"})
    bench.settings = {"post_create": ["mkdir out; echo made > out/made"]}
    await bench.workspace.create()
    bench.sh("mkdir -p node_modules env/lib target out/__pycache__; touch env/pyvenv.cfg target/CACHEDIR.TAG")
    bench.sh("touch node_modules/a env/lib/a target/a out/__pycache__/a.pyc")
    assert (await bench.workspace.remove(), bench.words) == ("", "")


@bench_of("worktree")
async def test_an_edit_that_git_was_told_not_to_see_is_saved(bench):
    await bench.workspace.create()
    bench.sh("git update-index --assume-unchanged a.txt; git update-index --skip-worktree b.txt")
    bench.sh("echo one > a.txt; echo two > b.txt")
    assert await bench.workspace.remove() == SAVED
    await bench.workspace.create()
    assert bench.sh("cat a.txt b.txt") == "one\ntwo"


@bench_of("worktree", "confined")
async def test_nested_repositories_come_back_with_their_own_work(bench):
    await bench.workspace.create()
    bench.sh("git init -q unborn; echo new > unborn/a; git init -q deps/hidden; git init -q inner")
    bench.sh("git init -q deps/node_modules/@a/b; cd deps/node_modules/@a/b; commit a patched")
    for name in ("inner", "deps/hidden"):
        bench.sh(f"cd {name}; commit a first; echo stashed > a; git stash -q; echo edited > a")
    ref, words = await bench.round_trip()
    assert ref == SAVED and all(name in words for name in ("unborn", "inner", "deps/hidden"))
    for name in ("inner", "deps/hidden"):
        assert bench.sh(f"cd {name}; git show HEAD:a stash:a") == "first\nstashed"


@pytest.mark.long
async def test_a_submodule_is_saved_only_if_it_has_work(bench):
    library = Repository(bench.top / "library", bench.top)
    bench.sh(f"git submodule add -q {library.path} lib; git commit -qm lib", at=bench.repo.path)
    await bench.workspace.create()
    bench.sh("git -C lib status; echo built > lib/out.local")
    assert (await bench.round_trip())[0] == EXPIRING
    bench.sh("cd lib; commit c.txt unpushed; echo edited > a.txt; cd ..; git commit -qam bump")
    bench.sh(f"git submodule add -q {library.path} added; cd added; commit d.txt also")
    assert (await bench.round_trip())[0] == SAVED
    assert bench.sh("git -C lib fsck; git -C lib show HEAD:c.txt; git -C added show HEAD:d.txt").split() == [
        *("unpushed", "also")
    ]
    assert gaps.take(bench.folder) == ""


@bench_of("clone")
async def test_past_the_limit_the_workspace_is_kept_and_the_files_are_named(bench):
    await bench.workspace.create()
    bench.sh("commit c.txt work; touch huge.local")
    os.truncate(bench.path / "huge.local", removal.MOST_BYTES + 1)
    with pytest.raises(PinardError, match=r"ignored files \(huge.local\).*at most 1,024 MB"):
        await bench.workspace.remove()
    await bench.workspace.create()
    bench.sh("rm huge.local; commit c.txt later")
    assert bench.repo.git("show", f"{await bench.workspace.remove()}:c.txt") == "later"


@bench_of("worktree")
async def test_a_damaged_object_keeps_the_workspace(bench):
    await bench.workspace.create()
    blob, other = bench.sh("commit c.txt work; git rev-parse HEAD:c.txt HEAD:a.txt").split()
    objects = bench.repo.path / ".git/objects"
    (objects / blob[:2] / blob[2:]).unlink()
    shutil.copy(objects / other[:2] / other[2:], objects / blob[:2] / blob[2:])
    with pytest.raises(PinardError, match="could not save"):
        await bench.workspace.remove()
    assert (bench.path / "c.txt").read_text() == "work\n"


@bench_of("worktree")
async def test_a_copy_that_differs_keeps_the_workspace(bench, monkeypatch):
    def write_and_go_on(file, parts, write=tarballs.write):
        write(file, parts)
        if file.name == "ignored.tar":
            bench.sh("echo more >> log.local")

    await bench.workspace.create()
    bench.sh("echo some > log.local")
    monkeypatch.setattr(tarballs, "write", write_and_go_on)
    with pytest.raises(PinardError, match=r"log.local: Its saved copy differs"):
        await bench.workspace.remove()
    assert (bench.path / "log.local").exists()


@bench_of("worktree")
async def test_a_restore_writes_through_no_link(bench):
    (theirs := bench.repo.path / "deps").mkdir()
    bench.settings = {"symlinks": ["deps"]}
    await bench.workspace.create()
    bench.sh("rm deps; mkdir deps; echo mine > deps/file")
    await bench.round_trip()
    assert not any(theirs.iterdir())


async def test_a_missing_workspace_is_not_called_empty(bench):
    await bench.workspace.create()
    bench.path.parent.rename(bench.top / "elsewhere")
    with pytest.raises(PinardError, match="move it back"):
        await bench.workspace.create()
    bench.path.parent.mkdir()
    await bench.workspace.create()
    assert "was missing" in gaps.take(bench.folder)
    shutil.rmtree(bench.path)
    await bench.workspace.remove()
    assert "was missing" in bench.words
