"""A spawn finds its workspace ready, and never one that is outdated or that another has used."""

import shutil
from pathlib import Path

import pytest

from pinard_core.model.commands import Kill, Restore
from pinard_core.model.events import AgentNotice
from pinard_core.plugins.workspaces.staleness import builds_sources, is_read_by_set_up
from tests.host.support import Repository
from tests.support.prepared import ready_workspaces
from tests.support.site import eventually, until_exists

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


async def up(site, *, confined=True, then="true", **vigne):
    """Each set-up notes its folder in `site.shared`, and installs the lock file."""
    site.use_defaults()
    site.commit(".gitignore", "deps/\n")
    site.commit("uv.lock", "first")
    command = f"pwd >> {site.shared}/runs; mkdir deps; cat *.lock > deps/lib; {then}"
    await site.up(vigne={"post_create": [command], **vigne}, **({} if confined else {"sandbox": False}))


def runs(site, path):
    return (site.shared / "runs").read_text().splitlines().count(str(path))


async def started(site, task="Hello"):
    session = await site.session(await site.spawn(task), state="idle")
    return session, Path(session.workspace)


async def spare(site, use="work"):
    [path] = await eventually(lambda: ready_workspaces(site, use))
    return path


@pytest.mark.parametrize("confined", [True, False])
async def test_it_is_brought_up_to_date_and_prepared_again_only_for_a_lock_file(site, confined):
    await up(site, confined=confined, then='echo kept > "$HOME/downloaded"')
    await started(site)
    waiting = await spare(site)
    tip = site.commit("new.txt", "new")
    site.git("tag", "-am", "One", "v1")
    session, path = await started(site)
    assert (path, runs(site, path)) == (waiting, 1)
    shown = await site.does(session.id, "git status -sb; git rev-parse HEAD; git describe; cat ~/downloaded")
    assert shown.split("\n") == [f"## {session.local_branch}", tip, "v1", "kept"]

    waiting = await spare(site)
    site.commit("uv.lock", "second")
    _, path = await started(site)
    assert (path, runs(site, path), (path / "deps/lib").read_text()) == (waiting, 2, "second")


@pytest.mark.long
async def test_it_survives_a_restart_and_its_session_can_be_undone_killed_and_restored(site):
    await up(site)
    await started(site)
    waiting = await spare(site)
    await site.crash("daemon")
    session, path = await started(site)
    assert (path, runs(site, path)) == (waiting, 1)
    await site.does(session.id, "echo mistake > a.txt")
    await site.session(session.id, lambda now: now.work.uncommitted)
    await site.pinard("undo", session.id)
    assert not (path / "a.txt").exists() and (path / "deps/lib").exists()

    await site.does(session.id, "echo work > b.txt")
    await site.command(Kill, session=session.id)
    await site.session(session.id, state="terminated")
    assert not list(path.parent.glob(f"*{path.name}*"))
    await site.command(Restore, session=session.id)
    assert await site.does(session.id, "pwd; cat b.txt deps/lib") == f"{path}\nwork\nfirst"


async def test_a_half_built_one_is_never_used_and_is_cleared_away(site):
    hold = until_exists(site.shared / "go")
    await up(site, then=f'case "$PWD" in *-work-*) {hold};; esac')
    _, first = await started(site)
    [half] = await eventually(lambda: [each.parent for each in first.parent.glob("api-work-*/deps")])
    await site.crash("daemon")
    (site.shared / "go").touch()
    _, second = await started(site)
    assert half not in (second, await spare(site)) and not half.exists()


async def test_a_set_up_that_fails_in_the_background_leaves_nothing(site):
    await up(site, then='case "$PWD" in *-work-*) exit 1;; esac')
    _, path = await started(site)
    await eventually(lambda: "No workspace is prepared" in (site.root / "logs/daemon.log").read_text())
    assert not [*path.parent.glob("*api-work-*"), *site.vignoble.state.glob("prepared/*")]


@pytest.mark.long
async def test_a_changed_hook_reaches_the_next_session(site):
    await up(site)
    await started(site)
    await spare(site)
    (hook := site.repo / ".git/hooks/pre-commit").write_text("#!/bin/sh\necho Refused; exit 1\n")
    hook.chmod(0o755)
    session, _ = await started(site)
    assert await site.does(session.id, "git commit --allow-empty -m Try") == "Refused"


async def test_gc_removes_that_of_a_project_which_is_gone(site):
    await up(site, confined=False)
    await started(site)
    waiting = await spare(site)
    assert (await site.pinard("gc", "--json")).json["prepared"] == []
    (site.root / "vignes.yaml").write_text(
        (site.root / "vignes.yaml").read_text().replace("  api:", "  web:")
    )
    assert (await site.pinard("gc", "--json")).json["prepared"] == [str(waiting)]
    assert not waiting.exists() and str(waiting) not in site.git("worktree", "list")


async def test_checks_take_a_prepared_checkout_once_and_test_the_change_there(site):
    tests = f"pwd >> {site.shared}/tested; test ! -e deps/used && touch deps/used && cat deps/lib new.txt"
    await up(site, tests=tests)
    await site.spawn("!commit new.txt one")
    first = await site.ask("needs_approval")
    waiting = await spare(site, "checks")
    await site.spawn("!commit new.txt two")
    await site.ask("needs_approval", lambda ask: ask.session != first.session)
    assert (site.shared / "tested").read_text().splitlines()[1] == str(waiting)
    assert runs(site, waiting) == 1 and not waiting.exists()


@pytest.mark.long
async def test_an_unconfined_restore_does_not_set_up_the_agents_commits(site):
    site.commit("setup.sh", "true\n")
    await up(site, confined=False, then="sh setup.sh")
    session, path = await started(site)
    commit = site.commit("setup.sh", f"touch {site.shared}/ran\n", cwd=path)
    await site.command(Kill, session=session.id)
    await site.session(session.id, state="terminated")
    await site.command(Restore, session=session.id)
    assert await site.does(session.id, "git rev-parse HEAD; cat deps/lib") == f"{commit}\nfirst"
    assert not (site.shared / "ran").exists()


@pytest.mark.long
async def test_a_submodules_file_reaches_the_agent_and_the_tests_and_a_lost_one_is_named(site):
    for name in ("lib", "lost"):
        module = Repository(site.folder / name, site.home)
        site.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(module.path))
    site.git("commit", "-qm", "Add submodules")
    site.git("submodule", "deinit", "-q", "lost")
    shutil.rmtree(site.repo / ".git/modules/lost")
    await up(site, tests="cat lib/a.txt")
    id = await site.spawn("!commit new.txt one")
    assert await site.does(id, "cat lib/a.txt") == "a"
    await site.event(id, AgentNotice, lambda notice: "The submodule lost" in notice.text)
    await site.decide(await site.ask("needs_approval"), "approve")
    assert not Path((await site.session(id, state="done")).workspace).exists()


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
@pytest.mark.long
async def test_an_uncommitted_lfs_file_outlives_a_kill(site):
    site.git("lfs", "install")
    site.commit(".gitattributes", "*.bin filter=lfs -text\n")
    await up(site)
    session, path = await started(site)
    (path / "new.bin").write_text("content")
    await site.command(Kill, session=session.id)
    await site.session(session.id, state="terminated")
    await site.command(Restore, session=session.id)
    assert await site.does(session.id, "cat new.bin") == "content"


@pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none"])
@pytest.mark.long
async def test_work_on_a_partial_or_shallow_clone_is_tested_and_merged(site, kind):
    site.commit("README.md", "# Second\n")
    site.git("config", "uploadpack.allowFilter", "true")
    server = site.repo.rename(site.folder / "server")
    site.git("clone", "-q", kind, server.as_uri(), str(site.repo), cwd=server)
    await up(site, tests="cat new.txt")
    id = await site.spawn("!commit new.txt one")
    await site.decide(await site.ask("needs_approval"), "approve")
    assert not Path((await site.session(id, state="done")).workspace).exists()
    assert site.git("show", "main:new.txt") == "one"


@pytest.mark.parametrize(
    ("path", "command", "read"),
    [
        ("web/pnpm-lock.yaml", "pnpm install", True),
        ("requirements/dev.txt", "./bootstrap", True),
        ("scripts/deps.sh", "sh scripts/deps.sh", True),
        ("src/app.py", "uv sync --locked", False),
        ("src/sync", "uv sync-all", False),
    ],
)
def test_which_changes_outdate_a_set_up(path, command, read):
    assert is_read_by_set_up(path, [command]) == read


@pytest.mark.parametrize(
    ("command", "made", "builds"),
    [
        ("uv venv && uv pip install --python .venv -e . pytest", ".venv/", False),
        ("pip install -e '.[tests]'", "src/a.egg-info/", False),
        ("pip install '.[tests]'", ".venv/", True),
        ("npm ci", "node_modules/", False),
        ("npm ci", "packages/ui/dist/", True),
        ("npm ci", "esm/", True),
        ("npm install", "package-lock.json", False),
        ("uv sync", "src/a/_speedups.cpython-311.so", True),
        ("npm ci && npm run build", "node_modules/", True),
    ],
)
def test_a_set_up_that_builds_the_sources_depends_on_them_all(command, made, builds):
    assert builds_sources([command], [made], ["src/a.js"]) == builds


async def test_checks_do_not_pass_on_what_the_set_up_built_from_the_default_branch(site):
    site.use_defaults()
    site.commit(".gitignore", "esm/\n")
    site.commit("main.sh", "true\n")
    site.commit("install.sh", "mkdir esm; cp main.sh esm/\n")
    await site.up(vigne={"post_create": "sh install.sh", "tests": "sh esm/main.sh"})
    await site.spawn("!commit a.txt hello")
    await eventually(lambda: ready_workspaces(site, "checks"))
    await site.spawn("!commit main.sh false")
    await site.prompted("The pipeline failed")
