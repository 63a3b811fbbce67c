"""Whatever the agent, the forge or a colleague does to the session's branch, on real git."""

import shutil
import subprocess

import pytest

from pinard_core.git.runner import Git
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Work
from pinard_core.worker.git.work import Workspace
from tests.host.support import Repository
from tests.support.records import a_session

# `c NAME [TEXT]` commits a file.
SHELL = 'c() { echo "${2:-$1}" > $1; git add $1; git commit -qm "$1"; }; set -e; '
BRANCH = a_session().branch


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("branch")
    repo = Repository(folder / "user", folder)
    repo.git("clone", "-q", "--bare", "--template=", ".", "../forge.git")
    repo.git("clone", "-q", "--template=", "-c", "remote.forge.url=../forge.git", ".", "../colleague")
    repo.git("update-ref", "refs/pinard/targets/main", "main")
    return folder, repo.env


class Scene:
    def __init__(self, folder, env):
        self.folder = folder
        people = {f"GIT_{role}_{key}": "dev" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
        self.env = env | people | {"GIT_EDITOR": "true", "B": BRANCH}
        self.sh("user", "git worktree add -qb $B ../agent")
        session = a_session(workspace=str(folder / "agent"), push_url=str(folder / "forge.git"))
        self.workspace = Workspace(session, Git(folder / "agent", env), {}, ())
        self.work = Work()

    def sh(self, place, script):
        argv, cwd = ["sh", "-c", SHELL + script], self.folder / place
        done = subprocess.run(argv, cwd=cwd, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def colleague(self, script):
        fetch = "git fetch -q forge $B; git checkout -q --detach FETCH_HEAD"
        self.sh("colleague", f"{fetch}; {script}; git push -qf forge HEAD:refs/heads/$B")

    async def begin(self):
        _, head = await self.workspace.catch_up(InboxMessage(message="Go on"), self.work.head)
        self.work = self.work.but(head=head)

    async def end(self, script=":", cleared=()):
        self.sh("agent", script)
        self.work = await self.workspace.hand_over(self.work.head, cleared)
        return self.work

    @property
    def delivered(self):
        """The subjects of the commits on the forge's branch, less merges."""
        script = "git log --ignore-missing --no-merges --format=%s $B --not main"
        return sorted(self.sh("forge.git", script).split())

    def is_settled(self):
        here = self.sh("agent", "git symbolic-ref --short HEAD; git rev-parse HEAD").split()
        there = self.sh("forge.git", "git rev-parse $B")
        return not self.work.push_error and here == [BRANCH, there] and self.work.head == there


@pytest.fixture
def scene(template, tmp_path):
    shutil.copytree(template[0], tmp_path / "scene")
    return Scene(tmp_path / "scene", template[1])


@pytest.mark.parametrize(
    ("script", "branches"),
    [
        ("git branch -m fix; c two", []),
        ("c two; git branch -m fix; git checkout -qb more", ["fix", "more"]),
        ("git checkout -qb fix; c two", ["fix"]),
        ("git checkout -q --detach; c two", []),
        ("git checkout -qb fix main; c two; git cherry-pick $B", ["fix"]),
        ("c two; git checkout -q --detach main", []),
    ],
)
async def test_work_is_followed_wherever_the_agent_moves_head(scene, script, branches):
    await scene.end("c one")
    await scene.end(script)
    assert scene.is_settled() and scene.delivered == ["one", "two"]
    assert scene.sh("user", "git branch --format='%(refname:short)'").split() == sorted(
        [*branches, "main", BRANCH]
    )


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("git checkout -qb fix main; c two", "Each has commits"),
        ("git reset -q --hard main; git checkout -q private; c two", "from somewhere else"),
        ("git -C ../user checkout -q --detach; git checkout -q main; c two", "put main back"),
        ("c secret other; git rebase private || true", "middle of a rebase"),
        ("c secret other; git merge private || true", "middle of a merge"),
    ],
)
async def test_a_workspace_in_doubt_is_named_and_left_alone(scene, script, words):
    scene.sh("user", "git checkout -qb private; c secret; git checkout -q main")
    await scene.end("c one")
    scene.sh("agent", script)
    before = scene.sh("agent", state := "git status; git branch -v")
    work = await scene.end()
    assert work.push_problem == "workspace" and words in work.push_error
    assert scene.delivered == ["one"] and scene.sh("agent", state) == before


async def test_commits_left_on_a_side_branch_are_named_until_they_are_delivered(scene):
    scene.sh("user", "git checkout -qb private; c secret; git checkout -q main")
    work = await scene.end(
        "c one; git checkout -q private; git checkout -qb fix $B; c two; git checkout -q $B"
    )
    assert (work.side_branches, scene.delivered) == (("fix",), ["one"])
    work = await scene.end("c three; git cherry-pick fix")
    assert (work.side_branches, scene.delivered) == ((), ["one", "three", "two"])


async def test_a_look_at_the_users_own_branch_delivers_none_of_it(scene):
    scene.sh("user", "git checkout -qb private; c secret; git checkout -q main")
    assert await scene.end("git checkout -q private") == Work()
    assert scene.sh("agent", "git branch --show-current; ls").split() == [BRANCH, "a.txt", "b.txt"]


MAIN_MOVES = "git checkout -q main; c landed; git push -q forge main; git checkout -q --detach FETCH_HEAD"
UPDATES = {
    "a push": ("c theirs", ["one", "theirs", "two"]),
    "a merge of the target": (f"{MAIN_MOVES}; git merge -q main", ["one", "two"]),
    "a rebase": (f"{MAIN_MOVES}; git rebase -q main", ["one", "two"]),
    "a dropped tip": ("git reset -q --hard HEAD^", ["one"]),
    "a replaced commit": ("git reset -q --hard HEAD^; c theirs", ["one", "theirs"]),
}


@pytest.mark.parametrize("during_the_turn", [False, True])
@pytest.mark.parametrize("update", UPDATES)
async def test_the_workspace_follows_the_forge_with_nothing_doubled_or_brought_back(
    scene, update, during_the_turn
):
    script, kept = UPDATES[update]
    await scene.end("c one; c two; echo draft > a.txt")
    scene.colleague(script)
    theirs = scene.sh("forge.git", "git rev-parse $B")
    if not during_the_turn:
        await scene.begin()
        assert scene.is_settled()
    await scene.end("c zed")
    assert scene.is_settled() and scene.delivered == [*kept, "zed"]
    scene.sh("forge.git", f"git merge-base --is-ancestor {theirs} $B")
    assert scene.sh("agent", "git status -s; cat a.txt").split() == ["M", "a.txt", "draft"]


@pytest.mark.parametrize(
    ("theirs", "mend", "delivered"),
    [
        ("c clash theirs", "git merge -q -X ours {theirs}", ["clash", "clash", "one"]),
        (
            "git reset -q --hard main; c clash theirs",
            "git rebase -X theirs --onto {theirs} {given}",
            ["clash"] * 2,
        ),
    ],
)
async def test_a_conflict_with_the_forge_goes_to_the_agent_whose_mend_is_pushed(
    scene, theirs, mend, delivered
):
    given = (await scene.end("c one")).head
    scene.colleague(theirs)
    theirs = scene.sh("forge.git", "git rev-parse $B")
    work = await scene.end("c clash ours")
    assert (work.push_problem, work.head, scene.sh("agent", "git status -s")) == ("diverged", given, "")
    assert theirs in work.push_error
    await scene.begin()
    await scene.end(mend.format(theirs=theirs, given=given))
    assert scene.is_settled() and scene.delivered == delivered


async def test_the_agents_rewrites_are_pushed_unless_they_drop_someone_elses_commit(scene):
    await scene.end("c one")
    await scene.end("git commit -q --amend -m first")
    assert scene.is_settled() and scene.delivered == ["first"]
    scene.colleague("c theirs")
    await scene.begin()
    scene.sh("user", "c landed; git push -q ../forge.git main")
    await scene.end("git rebase -q main")
    assert scene.is_settled() and scene.delivered == ["first", "theirs"]

    theirs = scene.work.head
    work = await scene.end("git reset -q --hard HEAD^; c two")
    assert (work.push_problem, work.dropped, scene.delivered) == ("drops", (theirs,), ["first", "theirs"])
    await scene.end(cleared=work.dropped)
    assert scene.is_settled() and scene.delivered == ["first", "two"]


async def test_following_overwrites_no_ignored_file(scene):
    await scene.end("c one; echo mine > x.local")
    scene.colleague("echo theirs > x.local; git add -f x.local; git commit -qm theirs")
    await scene.begin()
    work = await scene.end("c two")
    assert work.push_problem == "workspace" and "x.local" in work.push_error
    assert scene.sh("agent", "cat x.local") == "mine"


async def test_a_deleted_branch_is_pushed_again(scene):
    await scene.end("c one")
    scene.sh("forge.git", "git branch -D $B")
    await scene.begin()
    await scene.end("c two")
    assert scene.is_settled() and scene.delivered == ["one", "two"]
