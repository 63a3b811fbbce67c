"""The runs beside the checks, on the whole system."""

import psutil
import pytest

from tests.support.github import use_github
from tests.support.package_index import commit_all
from tests.support.records import text_of
from tests.support.site import eventually, until_exists

pytestmark = pytest.mark.long

RUN_ALL = 'for test in tests/*.sh; do sh "$test" || exit 1; done'
PROJECT = {"word": "old", "tests/old.sh": "true"}
FIX = "!commit word new\n!commit tests/new.sh grep -q new word"


def card(site, id, state, words=""):
    def fits(ask):
        return ask.session == id and ask.about["new_tests"] == state and words in text_of(ask)

    return site.ask("needs_approval", fits)


def processes(site):
    """Those that run in a checkout for new tests, or did before it was removed."""
    prefix = str(site.vignoble.workspaces(site.repo) / "new-tests")
    return {p.pid for p in psutil.process_iter(["cwd"]) if (p.info["cwd"] or "").startswith(prefix)}


def leftovers(site):
    folders = (
        site.vignoble.workspaces(site.repo).glob("*new-tests*"),
        site.root.glob(".state/new-tests/*/*/*"),
    )
    return [*processes(site), *folders[0], *folders[1]]


async def test_confined_runs_hold_no_card_share_a_base_and_leave_nothing_whatever_ends_them(site):
    commit_all(site, PROJECT)
    site.use_defaults()
    log, gate, decoy = site.shared / "runs", site.shared / "gate", site.folder / "decoy"
    log.touch()
    hold = f"echo $(cat word) $(ls tests) >>{log}; touch {decoy}; {until_exists(gate)}"
    await site.up(vigne={"tests": f"case $PWD in */new-tests-*) {hold};; esac; {RUN_ALL}"})

    def runs():
        return log.read_text().splitlines()

    plain = await site.spawn("!commit other text")
    assert "New tests" not in text_of(await card(site, plain, "none"))
    assert (runs(), leftovers(site)) == ([], [])

    # A newer commit ends a run, and so does the end of its session.
    await site.send(plain, "!commit tests/first.sh true")
    await card(site, plain, "running", "tests/first.sh")
    await eventually(lambda: runs() == ["old first.sh old.sh"])
    first = processes(site)
    await site.send(plain, "!commit tests/second.sh true")
    await eventually(lambda: "old first.sh old.sh second.sh" in runs())
    assert first and not first & processes(site)
    await site.pinard("kill", plain)
    await eventually(lambda: not leftovers(site))

    log.write_text("")
    ids = [await site.spawn(FIX) for _ in range(3)]
    for id in ids:
        await card(site, id, "running", "tests/new.sh")
    await eventually(lambda: len(runs()) >= 2)
    listed = (await site.pinard("asks", "--json")).json
    assert [ask["evidence"]["new_tests"] for ask in listed if ask["kind"] == "needs_approval"] == [
        "running"
    ] * 3
    assert len(runs()) == 2

    orphans, asks = processes(site), {ask.id for ask in site.asks()}
    await site.crash("daemon")
    await eventually(lambda: len(runs()) == 4)
    assert not orphans & processes(site)
    gate.touch()
    for id in ids:
        await card(
            site, id, "fail_without_change", "The tests fail without the change (tests/new.sh, on main at"
        )
    assert sorted(runs()) == ["old new.sh old.sh"] * 5 + ["old old.sh"]
    assert (leftovers(site), decoy.exists(), {ask.id for ask in site.asks()}) == ([], False, asks)


async def test_on_a_forge_server_only_a_run_that_proves_it_gives_a_verdict(site, github):
    commit_all(site, PROJECT)
    api = use_github(site, github, tests=RUN_ALL)
    del site.config["permissions"]
    await site.up()
    id = await site.spawn(FIX)

    async def line_says(state, words, after=""):
        if after:
            before = (await site.session(id, busy=False)).work.head
            await site.send(id, after)
            await site.session(id, lambda session: session.work.head != before, busy=False)
        session = await site.session(id, lambda s: s.merge_request and s.request.seen.head == s.work.head)
        api.run_workflow(session.branch, "success")
        await site.ask("needs_approval", lambda ask: ask.about["commit"] == session.work.head)
        ask = await card(site, id, state, words)
        assert site.asks() == [ask]

    async def set_to(**vigne):
        """A daemon that has just started is sure to have read the file."""
        site.configure(vigne)
        await site.crash("daemon")

    await line_says("unknown", "no sandbox, and the project has no `permissions` key")
    await set_to(permissions="auto-edit", post_create=["test ! -e tests/breaks-set-up"])
    await line_says("fail_without_change", "tests/new.sh", "!commit tests/new.sh grep new word")
    await line_says("unknown", "fail with the change too", "!commit tests/new.sh grep only-in-ci word")
    await line_says("unknown", "Their set-up failed: The post_create", "!commit tests/breaks-set-up x")

    # With no sandbox, a run outlives its daemon.
    hang = f"!do git rm -q tests/breaks-set-up\n!commit tests/new.sh touch {site.folder}/began; sleep 300"
    await line_says("running", "tests/new.sh", hang)
    await eventually((site.folder / "began").exists)
    await set_to(tests={"command": RUN_ALL, "timeout_seconds": 0.2})
    await card(site, id, "unknown", "did not finish within 0.2 s")
    assert leftovers(site) == []
    assert "new-tests" not in site.git("worktree", "list")
