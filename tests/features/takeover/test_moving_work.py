"""A session's work going to a person's clone and back, on real git."""

import os

import pytest

from pinard_core.config_files import repository
from pinard_core.git.runner import Git
from pinard_core.git.takeover_branch import TakeoverBranch, clone_around
from pinard_core.host.rewinding import Rewinder
from pinard_core.model.errors import Refused
from pinard_core.model.workspaces.rewinds import Rewind
from pinard_core.model.workspaces.takeovers import Transfer, branch_for
from pinard_core.worker.session.journal import Journal
from tests.features.undo.test_rewinding import Scene
from tests.host.support import contents
from tests.support.killing import killed_at_each_step


class Takeover(Scene):
    """The person works in the clone `colleague`."""

    def __init__(self, root):
        super().__init__(root)
        self.project, self.clone = Git(root / "user", self.env), Git(root / "colleague", self.env)
        self.name, self.taken, self.handed_back = branch_for(self.session.id), "", ""

    def person(self, script):
        return self.sh(script, self.clone.folder)

    async def move(self, direction, command="", **fields):
        transfer = Transfer(repository=self.project.folder, taken=self.taken, **fields)
        command = command or str(next(self.commands))
        rewind = Rewind(id=self.session.id, command=command, direction=direction, by="ann", transfer=transfer)
        return await Rewinder(self.session, self.root / "state", self.git, {}, ()).carry_out(rewind)

    async def branch(self):
        return await TakeoverBranch.open(self.clone, self.session.id)

    async def place(self):
        places = {"target": self.session.target_ref, "vignoble": self.clone.folder / "fleet"}
        return await (await self.branch()).place(self.project, self.taken, self.handed_back, **places)

    async def take(self):
        self.taken = (await self.move("check out")).commit
        return await self.place()

    async def hand_back(self, **fields):
        branch = await self.branch()
        state, self.left_out = await branch.send(self.project, self.taken)
        moved = await self.move("hand back", state=state, **fields)
        self.handed_back = state
        await branch.forget()
        return moved

    @property
    def news(self):
        journal = Journal(self.root / "state")
        journal.load()
        return "\n".join(journal.memory.news)

    @property
    def persons(self):
        return contents(self.clone.folder), self.person("git status --porcelain -b; git ls-files -s")


@pytest.fixture
def scene(tmp_path):
    return Takeover(tmp_path)


async def test_work_goes_out_and_back_twice_and_the_persons_own_files_stay_theirs(scene):
    await scene.turn("c one; echo draft > draft; : > .gitignore")
    scene.person("echo key > secret.local; mkdir deps; echo x > deps/x; echo n > 'my notes'")
    (scene.clone.folder / os.fsdecode(b"caf\xe9")).write_text("mine")
    before = scene.state()
    assert await scene.take() == ""
    assert scene.state() == before and scene.person("cat one draft") == "one\ndraft"

    scene.person("echo better > one; echo new > né")
    await scene.hand_back(note="Mind the gap.")
    assert (scene.files, scene.sh("cat one; git log -1 --format=%s")) == (
        ["draft", "né", "one"],
        "better\none",
    )
    assert scene.left_out == ["caf\ufffd", "deps/x", "my notes", "secret.local"]
    assert "M one" in scene.news and scene.news.endswith("Mind the gap.")

    await scene.turn("rm né; git add -A; c two")
    assert await scene.take() == ""
    assert not (scene.clone.folder / "né").exists()
    theirs = scene.person("c theirs; git rev-parse HEAD")
    assert (await scene.hand_back()).work.head == theirs and scene.forge_has(theirs)
    assert scene.files == ["draft", "one", "theirs", "two"] and f"{theirs[:7]} theirs (Ann)" in scene.news
    assert scene.person("git switch -q -; git branch --show-current") == "main"
    await scene.turn("git reset -q --hard HEAD~; c other")
    assert scene.sh("git rev-parse $B", "forge") == theirs


@pytest.mark.long
async def test_taking_the_last_commit_apart_is_no_change(scene):
    await scene.turn("c one; echo draft > draft; echo staged > one; git add one")
    before = scene.state()
    await scene.take()
    scene.person("git reset -q HEAD~")
    assert not (await scene.hand_back()).kept
    assert (scene.state(), scene.news) == (before, "")


@pytest.mark.long
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo edit > a.txt", "uncommitted changes"),
        ("echo mine > x.local", r"in the way: x.local"),
        ("git bisect start", "bisect is under way"),
        ("git switch -qd; c loose", "on no branch"),
        ("git config filter.own.smudge ./filter", "filter 'own'"),
        ("mkdir deps; touch deps/python", "adds files to deps/"),
    ],
)
async def test_the_branch_is_made_without_a_switch_that_would_do_harm(scene, script, reason):
    scene.sh("c x.local; c .gitattributes '* filter=own'; mkdir deps; c deps/git")
    scene.person(script)
    before = scene.persons
    assert reason in await scene.take()
    assert scene.persons == before and scene.person(f"git rev-parse {scene.name}") == scene.taken


@pytest.mark.long
async def test_no_switch_changes_pinards_own_settings(scene):
    scene.sh("mkdir fleet; c fleet/vignes.yaml")
    assert "takes its settings" in await scene.take()
    scene.person(f"git worktree add -q ../apart {scene.name}; cd ../apart; c theirs; touch draft")
    await scene.hand_back()
    assert not (scene.clone.folder / "fleet").exists() and {"theirs", "draft"} < {*scene.files}


async def test_the_clones_hooks_do_not_run_the_agents_files(scene):
    hooks = "post-checkout post-index-change reference-transaction"
    scene.sh(f"mkdir hooks; for h in {hooks}; do echo 'touch ran' > hooks/$h; done; chmod +x hooks/*")
    scene.person("git config core.hooksPath hooks")
    assert await scene.take() == ""
    await scene.hand_back()
    assert not (scene.clone.folder / "ran").exists()
    assert scene.person("git checkout -q; ls ran") == "ran"


@pytest.mark.long
async def test_commits_that_were_not_handed_back_stop_a_takeover_and_are_not_sent(scene):
    theirs = scene.person(f"git switch -qc {scene.name}; c theirs; git rev-parse HEAD")
    with pytest.raises(Refused, match="not handed back"):
        await (await scene.branch()).check("")
    with pytest.raises(Refused, match="not handed back"):
        await scene.take()
    assert not (await scene.hand_back()).kept
    assert scene.person("git rev-parse HEAD") == theirs


@pytest.mark.long
async def test_an_unfinished_merge_on_either_side_is_refused(scene):
    merge = "git switch -qc side; c x; git switch -q -; git merge -q --no-ff --no-commit side"
    scene.sh(merge)
    with pytest.raises(Refused, match="middle of a merge"):
        await scene.take()
    scene.sh("git merge --abort")
    await scene.take()
    scene.person(merge)
    with pytest.raises(Refused, match="merge is under way"):
        await scene.hand_back()


@pytest.mark.long
async def test_edits_in_the_workspace_and_pushes_by_others_meanwhile_are_kept(scene):
    await scene.turn("c one")
    await scene.take()
    theirs = scene.person("c theirs; git rev-parse HEAD")
    pushed = scene.sh("git switch -qd $B; c pushed; git push -q origin HEAD:$B; git rev-parse HEAD", "user")
    scene.sh("echo by hand > a.txt; echo clash > theirs")
    with pytest.raises(Refused, match="conflicts with your changes in theirs"):
        await scene.hand_back()
    scene.sh("rm theirs")
    await scene.hand_back()
    assert scene.forge_has(theirs) and scene.forge_has(pushed) and scene.sh("cat a.txt") == "by hand"


@pytest.mark.long
async def test_a_secret_that_is_handed_back_is_not_pushed(scene):
    await scene.turn("c one")
    await scene.take()
    scene.person(f"c key glpat-{'aB3dE6gH9jK2mN5pQ8sT'}")
    assert (await scene.hand_back()).work.leaks
    assert scene.sh("git log -1 --format=%s $B", "forge") == "one"


@pytest.mark.long
async def test_only_a_clone_of_the_project_is_used(scene):
    scene.sh("git init -q other; cd other; c x; mkdir ../colleague/inner", ".")
    found = [
        await clone_around(scene.project, scene.root / name) for name in ("colleague/inner", "other", ".")
    ]
    assert [folder.name for folder in found] == ["colleague", "user", "user"]


@pytest.mark.long
async def test_the_branch_does_not_become_the_projects_default(scene):
    scene.clone = scene.project
    scene.person("git branch -m develop; git remote remove origin")
    assert await scene.take() == ""
    assert repository.inspect(scene.project.folder).default_branch == "develop"


@pytest.mark.long
async def test_a_switch_that_is_killed_at_any_step_is_finished_by_the_next(scene):
    scene.sh("c a.txt changed; git rm -q b.txt; echo draft > draft")
    scene.taken, kills = (await scene.move("check out")).commit, 0
    async for _ in killed_at_each_step(scene.root, scene.place, "switch.json"):
        kills += 1
        assert await scene.place() == ""
        assert contents(scene.clone.folder) == contents(scene.work)
        assert scene.person("git status --porcelain -b") == f"## {scene.name}"
        assert not list(scene.clone.folder.rglob("*.lock"))
    assert kills > 5


@pytest.mark.long
async def test_a_hand_back_that_is_repeated_moves_and_tells_once(scene):
    await scene.turn("c one")
    await scene.take()
    theirs = scene.person("c theirs; git rev-parse HEAD")
    state, _ = await (await scene.branch()).send(scene.project, scene.taken)
    journal = (file := scene.root / "state/journal.json").read_bytes()
    first = await scene.move("hand back", "same", state=state, note="Hello")
    # As if the daemon had died between the push and the journal.
    file.write_bytes(journal)
    for _ in range(2):
        assert await scene.move("hand back", "same", state=state, note="Hello") == first
    assert scene.forge_has(theirs) and scene.news.count("Hello") == scene.news.count("theirs (Ann)") == 1
