"""Undo and redo in a workspace, on real git."""

import itertools
import subprocess

import pytest

from pinard_core.git.runner import Git
from pinard_core.host.rewinding import Rewinder
from pinard_core.model.errors import Refused
from pinard_core.model.limits import UNTRACKED_FILE_BYTES
from pinard_core.model.messages import InboxMessage
from pinard_core.model.workspaces.rewinds import Rewind
from pinard_core.worker.git.work import Workspace
from pinard_core.worker.session.journal import Journal
from tests.host.support import Repository, contents
from tests.support.killing import killed_at_each_step
from tests.support.records import a_session

BRANCH = a_session().branch
# `c NAME [TEXT]` commits a file.
SHELL = 'c() { echo "${2:-$1}" > $1; git add -f $1; git commit -qm "$*"; }; '


class Scene:
    def __init__(self, root):
        self.root, self.work, self.commands = root, root / "agent", itertools.count()
        repo = Repository(root / "user", root)
        self.env = repo.env
        self.sh("git config --global user.name Dev; git config --global user.email dev@example.com", "user")
        self.sh("git clone -q --bare --template= . ../forge; git remote add origin ../forge", "user")
        self.sh("git clone -q --template= -c user.name=Ann -c user.email=ann@x.org forge colleague", ".")
        self.sh("git update-ref refs/pinard/targets/main main; git worktree add -qb $B ../agent", "user")
        self.session = a_session(workspace=str(self.work), push_url=str(root / "forge"))

    def sh(self, script, place="agent"):
        argv, env = ["bash", "-ec", SHELL + script], self.env | {"B": BRANCH}
        done = subprocess.run(argv, cwd=self.root / place, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def colleague(self, script):
        push = "git push -qf origin HEAD:$B; git rev-parse HEAD"
        return self.sh(f"git fetch -q; git switch -qd origin/$B; {script}; {push}", "colleague")

    async def turn(self, script, meanwhile=""):
        """Returns what a colleague pushed meanwhile."""
        journal, workspace = Journal(self.root / "state"), Workspace(self.session, self.git, {}, ())
        journal.load()
        workspace.others = journal.memory.others
        await workspace.open()
        _, given = await workspace.catch_up(InboxMessage(message="Go on"), journal.memory.head)
        theirs = meanwhile and self.colleague(meanwhile)
        self.sh(script)
        work = await workspace.hand_over(given, ())
        journal.change(head=work.head, others=workspace.others)
        journal.save()
        return theirs

    async def rewind(self, direction="undo", command=""):
        command = command or str(next(self.commands))
        rewind = Rewind(id=self.session.id, command=command, direction=direction, by="lead")
        return await Rewinder(self.session, self.root / "state", self.git, {}, ()).carry_out(rewind)

    async def refuses(self, words):
        before = self.state()
        with pytest.raises(Refused, match=words):
            await self.rewind()
        assert self.state() == before

    def state(self):
        git = self.sh("git status --porcelain -b; git rev-parse HEAD; git ls-files -s; git ls-remote origin")
        return contents(self.work), git, list((self.root / "user/.git").rglob("*.lock"))

    @property
    def git(self):
        return Git(self.work, self.env)

    @property
    def files(self):
        return sorted(contents(self.work).keys() - {".gitignore", "a.txt", "b.txt"})

    def forge_has(self, commit):
        is_pushed = self.sh("git rev-parse $B", "forge") == self.sh("git rev-parse HEAD")
        return is_pushed and commit in self.sh("git rev-list $B", "forge")


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


async def test_a_commit_that_a_colleague_pushes_during_a_turn_stays(scene):
    await scene.turn("c one")
    theirs = await scene.turn("c two; touch draft", meanwhile="c theirs")
    await scene.rewind()
    assert (scene.files, scene.sh("git rev-parse HEAD")) == (["one", "theirs"], theirs)
    await scene.rewind()
    assert (scene.files, scene.sh("git status --porcelain")) == (["theirs"], "") and scene.forge_has(theirs)
    await scene.rewind("redo")
    await scene.rewind("redo")
    assert scene.files == ["draft", "one", "theirs", "two"] and scene.forge_has(theirs)


async def test_undo_refuses_and_names_a_colleagues_commit_that_conflicts(scene):
    await scene.turn("c one")
    theirs = await scene.turn(":", meanwhile="c one better")
    await scene.turn("c two")
    await scene.rewind()
    await scene.refuses(rf'{theirs[:7]} \("one better"\) by Ann conflicts with this in one')


@pytest.mark.long
@pytest.mark.parametrize(
    ("agent", "colleague"),
    [
        ("git pull -q origin $B; c two", "c theirs"),
        ("c two", "touch theirs; git add theirs; git commit -q --amend --no-edit"),
    ],
)
async def test_what_the_agent_pulled_or_a_colleague_amended_stays_too(scene, agent, colleague):
    await scene.turn("c one")
    theirs = await scene.turn(agent, meanwhile=colleague)
    await scene.rewind()
    assert scene.files == ["one", "theirs"] and scene.forge_has(theirs)


@pytest.mark.long
async def test_a_kept_commit_does_not_make_the_branch_take_back_the_targets_work(scene):
    scene.sh("c newer; git push -q origin main; git update-ref refs/pinard/targets/main main", "user")
    await scene.turn("c one; git merge -q --no-edit main")
    await scene.turn("c two", meanwhile="c theirs")
    await scene.rewind()
    await scene.rewind()
    assert scene.sh("git diff --name-only main...HEAD") == "theirs"


async def test_a_nested_repository_costs_no_checkpoint_and_stays(scene):
    await scene.turn("git init -q lib; touch lib/draft; c one")
    await scene.turn("cd lib; c inner; cd ..; c two")
    await scene.turn("c three")
    for gone in ("three", "two"):
        before = scene.files
        await scene.rewind()
        assert scene.files == [name for name in before if name != gone]


BREAK = "git config filter.x.required true; echo 'failed* filter=x' > ../user/.git/info/attributes"
MEND = "rm ../user/.git/info/attributes"


@pytest.mark.parametrize(("failures", "then"), [(1, ""), (2, ""), (1, "touch last")])
async def test_after_failed_checkpoints_one_turn_goes_or_none(scene, failures, then):
    await scene.turn("touch first")
    for number in range(failures):
        await scene.turn(f"echo 1 > failed{number}; {BREAK}")
    scene.sh(MEND)
    if then:
        await scene.turn(then)
    if failures > 1 or then:
        await scene.refuses("more than one turn")
    else:
        await scene.rewind()
        assert scene.files == ["first"]
        await scene.rewind("redo")
        assert scene.files == ["failed0", "first"]


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("ln -s a.txt deps", "rm deps; mkdir deps; touch deps/x", "in the way: deps/"),
        (":", "c a.txt; git update-index --assume-unchanged a.txt; echo mine > a.txt", "in the way: a.txt"),
        (":", "c one; git bisect start", "A bisect is under way"),
        (":", "c one; git switch -qd; git -C ../user switch -q $B", "checked out too"),
    ],
)
async def test_undo_has_the_same_guard_as_a_merge(scene, first, second, words):
    await scene.turn(first)
    await scene.turn(second)
    await scene.refuses(words)


@pytest.mark.long
async def test_undo_returns_to_a_merge_with_its_conflicts(scene):
    scene.sh("c a.txt theirs", "user")
    await scene.turn("c a.txt ours; ! git merge main")
    look = "git ls-files -s; git rev-parse HEAD MERGE_HEAD; cat a.txt"
    before = scene.sh(look)
    await scene.turn("c a.txt both")
    await scene.rewind()
    assert scene.sh(look) == before


@pytest.mark.long
async def test_an_undo_that_is_killed_at_any_step_takes_back_one_turn(scene):
    await scene.turn("c one; echo staged > b.txt; git add b.txt; echo edited > b.txt")
    before = scene.state()
    await scene.turn("rm one; c two; git switch -qd")
    kills = 0
    async for _ in killed_at_each_step(scene.root, lambda: scene.rewind(command="it"), "update.json"):
        moved = await scene.rewind(command="it")
        assert scene.state() == before and scene.sh(f"git show {moved.kept}:two") == "two"
        kills += 1
    assert kills > 15


async def test_undo_refuses_to_drop_what_a_colleague_amended_into_the_agents_commit(scene):
    await scene.turn("c one")
    await scene.turn("c two")
    theirs = scene.colleague("echo ann > theirs; git add theirs; git commit -q --amend --no-edit")
    await scene.turn("c three")
    await scene.rewind()
    await scene.refuses(f"edits in {theirs[:7]}")
    assert scene.forge_has(theirs)


async def test_what_a_colleague_edited_in_a_merge_is_dropped_by_neither_undo_nor_a_rebase(scene):
    await scene.turn("c one")
    land = "git switch -q main; c landed; git push -q origin main; git switch -qd origin/$B"
    theirs = await scene.turn(
        "c two", meanwhile=f"{land}; git merge -q --no-commit main; echo ann > one; git commit -qam resolve"
    )
    await scene.refuses(f"edits in {theirs[:7]}")
    await scene.turn("git rebase -q refs/pinard/targets/main")
    assert scene.sh("git show $B:one", "forge") == "ann"


LARGE = f"truncate -s {UNTRACKED_FILE_BYTES + 1}"


async def test_a_large_untracked_file_stays_out_of_git_and_undo_leaves_it_and_names_it(scene):
    await scene.turn(f"c one; echo first > 'dump é'; {LARGE} 'dump é'; git init -q empty")
    await scene.turn("echo second >> 'dump é'; touch draft")
    before = (scene.work / "dump é").read_bytes()
    assert "leave these files as they are: dump é." in (await scene.rewind()).left_out
    assert {"dump é", "one", "draft"} & {*scene.files} == {"dump é", "one"}
    await scene.rewind()
    assert "one" not in scene.files and (scene.work / "dump é").read_bytes() == before
    sizes = scene.sh("git cat-file --batch-all-objects --batch-check='%(objectsize)'")
    assert max(map(int, sizes.split())) < UNTRACKED_FILE_BYTES


@pytest.mark.long
@pytest.mark.parametrize("later", ["echo small > dump", "git add dump; git commit -qm Dump"])
async def test_undo_does_not_remove_a_file_that_its_checkpoint_left_out(scene, later):
    await scene.turn(f"{LARGE} dump")
    await scene.turn(f"{later}; touch draft")
    before = (scene.work / "dump").read_bytes()
    assert "dump" in (await scene.rewind()).left_out
    assert (scene.sh("git status --porcelain"), (scene.work / "dump").read_bytes()) == ("?? dump", before)


@pytest.mark.long
async def test_undo_refuses_to_overwrite_a_file_that_has_grown_past_the_limit(scene):
    await scene.turn("echo small > dump")
    await scene.turn(f"{LARGE} dump")
    await scene.refuses("in the way: dump")


@pytest.mark.long
async def test_redo_passes_over_a_large_file_that_is_already_as_it_is_to_be(scene):
    await scene.turn(f"{LARGE} 'dump é'")
    await scene.turn("git add .; git commit -qm Dump; touch draft")
    await scene.rewind()
    assert (await scene.rewind("redo")).files == ("draft",)
    assert scene.sh("git status --porcelain") == "?? draft"


@pytest.mark.long
async def test_undo_passes_over_an_unchanged_file_that_newer_ones_pushed_past_the_limit(scene, monkeypatch):
    monkeypatch.setattr("pinard_core.git.untracked.UNTRACKED_BYTES", 100)
    await scene.turn("truncate -s 80 old")
    await scene.turn("truncate -s 40 new")
    assert (await scene.rewind()).files == ("new",)
    assert scene.sh("git status --porcelain") == "?? old"


@pytest.mark.long
async def test_within_its_limits_a_checkpoint_holds_what_git_would_add(scene):
    await scene.turn("mkdir folder; c folder/in in")
    await scene.turn(
        "rm -r a.txt folder; mkdir a.txt; touch a.txt/in $'odd\\n\\xff' x.local; ln -s b.txt folder; "
        "git init -q nested; (cd nested; c inner)"
    )
    newest = scene.sh("git for-each-ref --format='%(tree)' refs/pinard/checkpoints").split()[-1]
    assert newest == scene.sh("git add --all; git write-tree")
