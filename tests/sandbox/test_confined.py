"""Whole sessions in real bubblewrap. Every file and socket that the puppet tries was made by the test."""

import socket
from pathlib import Path

import psutil
import pytest

from pinard_core.model.events import Answer
from tests.support.github import use_github
from tests.support.site import eventually, is_alive

pytestmark = pytest.mark.long

SECRET = "the-tests-own-secret"


async def up(site, vigne=None, **top):
    site.use_defaults()
    await site.up(**top, vigne=vigne)


def plant(*files):
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"WORD={SECRET}\n")
    return files


def sleepers(site):
    """Those of this site, told from any other's by their folder."""
    found = psutil.process_iter(["name", "cwd"])
    return [p.pid for p in found if p.info["name"] == "sleep" and str(site.folder) in (p.info["cwd"] or "")]


async def test_agent_post_create_and_tests_are_confined_and_the_work_is_merged(site):
    secrets = plant(
        site.root / ".env", site.home / ".ssh/id", site.home / ".config/pinard/x", site.home / "notes"
    )
    plant(site.repo / "data/set", site.folder / "manuals/page")
    probe = f"cat {' '.join(map(str, secrets))} 2>&1; touch {site.repo}/out {site.home}/out 2>&1"
    await up(
        site,
        env={"SLACK_TEST_TOKEN": SECRET},
        sandbox_read="../manuals",
        vigne={
            "symlinks": "data",
            "post_create": f"({probe}) >> {site.folder}/shared/post; echo kept > ~/tool",
            "tests": f"({probe}) > {site.folder}/shared/tests; git show HEAD:a.txt && test -s data/set",
        },
    )
    other = await site.session(await site.spawn("!write private.txt x"), state="idle")
    attachment = await site.bus.put_file("notes.txt", "text/plain", b"attached words")
    id = await site.spawn(f"!do cat {site.root}/.state/workers/*/attachments/*/*", attachments=(attachment,))
    await site.event(id, Answer, lambda answer: answer.text == "attached words")
    session = await site.session(id, state="idle")
    assert Path(other.workspace, "private.txt").exists()

    unseen = [
        *secrets,
        site.root / ".state/workers" / id / "worker.json",
        other.workspace,
        site.repo / ".git",
    ]
    unseen.append(next(Path(site.env["TMUX_TMPDIR"]).glob("*/pinard-test")))
    unseen.append(next(site.root.glob(".state/spares/*/*.sock")))
    with socket.socket(socket.AF_UNIX) as listener:
        unseen.append(Path(site.env["TMUX_TMPDIR"], "agent.sock"))
        listener.bind(str(unseen[-1]))
        assert all(Path(path).exists() for path in unseen)
        assert await site.does(id, "; ".join(f"ls -d {path} 2>/dev/null" for path in unseen)) == ""
    assert SECRET.encode() in Path(f"/proc/{site.pid('daemon')}/environ").read_bytes()
    assert await site.does(id, "cat /proc/*/environ 2>/dev/null | grep -ac SLACK_TEST_TOKEN") == "0"
    assert await site.does(id, f"cat data/set {site.folder}/manuals/page | wc -l; cat ~/tool") == "2\nkept"
    written = await site.does(id, f"touch data/new {site.folder}/manuals/new; grep CapEff /proc/self/status")
    assert (written.count("Read-only"), written.split()[-1]) == (2, "0" * 16)
    assert await site.does(id, "find .git/objects -type f -links +1") == ""

    await site.does(id, "pinard report progress Halfway")
    await site.session(id, progress="Halfway")
    await site.send(id, '!tool progress {"text": "Nearly"}')
    await site.session(id, progress="Nearly")
    aside = await site.btw(id, f"!do pwd; ls {secrets[0]} 2>&1")
    assert "pinard-btw-" in aside
    assert "No such file" in aside

    await site.send(id, "!commit a.txt hello")
    await site.decide(await site.ask("needs_approval"), "approve")
    await site.session(id, state="done")
    assert (site.repo / "a.txt").read_text().strip() == "hello"
    assert not Path(session.workspace).exists()
    for name in ("post", "tests"):
        said = (site.folder / "shared" / name).read_text()
        assert "No such file" in said
        assert SECRET not in said
    assert not [*site.repo.glob("out"), *site.home.glob("out")]


async def test_pinards_own_git_runs_nothing_of_the_agents_outside(site):
    await up(site)
    escaped, ran = site.folder / "escaped", site.folder / "shared/ran"
    (precious,) = plant(site.folder / "precious")
    id = await site.spawn("!commit a.txt one")
    session = await site.session(id, lambda s: s.work.head, state="idle")
    steps = [
        f"git config filter.x.clean 'touch {escaped} {ran}; cat'",
        f"git config url.{site.folder}/elsewhere.insteadOf {session.push_url}",
        "echo '* filter=x' > .gitattributes",
        "git add -A",
        "git -c user.name=A -c user.email=a@example.invalid commit -qm Two",
        f"ln -sf {precious} .git/logs/refs/heads/{session.branch}",
        "echo more >> a.txt",
        f"rm {ran}",
    ]
    await site.does(id, "; ".join(steps))
    await site.session(id, lambda s: s.work.subject == "Two", state="idle")
    assert site.git("log", "-1", "--format=%s", session.branch) == "Two"
    assert "+onemore" in (await site.pinard("diff", id, "a.txt")).out
    await site.pinard("undo", id)
    await eventually(lambda: site.git("log", "-1", "--format=%s", session.branch) != "Two")

    await site.does(id, "echo '* filter=x' > .gitattributes; echo unsaved > b.txt")
    await site.pinard("kill", id)
    ended = await site.session(id, state="terminated")
    assert site.git("show", f"{ended.saved_ref}:b.txt") == "unsaved"
    await site.pinard("restore", id)
    assert await site.does(id, f"cat b.txt; ls {precious} 2>/dev/null") == "unsaved"
    assert ran.exists()
    assert not escaped.exists()
    assert precious.read_text() == f"WORD={SECRET}\n"


async def test_commits_go_to_a_server_and_come_back_with_no_token_inside(site, github):
    api = use_github(site, github)
    await up(site)
    seen = site.folder / "shared/environments"
    hook = f"git config filter.x.clean 'env >> {seen}; cat'; echo '* filter=x' > .git/info/attributes"
    id = await site.spawn(f"!do {hook}\n!commit a.txt one")
    pull = await eventually(lambda: api.items.get(1), "the pull request exists")
    await site.session(id, state="idle")
    api.push(pull.branch, {"theirs.txt": "two"})
    await site.send(id, "!commit b.txt three")
    await eventually(lambda: "b.txt" in api.read(pull.branch, ""), "it was pushed")
    assert api.read(pull.branch, "theirs.txt") == "two"
    assert await site.does(id, "cat theirs.txt") == "two"
    assert "PINARD_MARKER" in seen.read_text()
    assert "authorization" not in seen.read_text().lower()


async def test_interrupt_and_kill_stop_every_process(site):
    await up(site)
    hiding = "!do (setsid env -i sleep 600 >/dev/null 2>&1 &); sleep 600"
    id = await site.spawn(hiding)
    pids = await eventually(lambda: len(found := sleepers(site)) == 2 and found)
    await site.interrupt(id)
    assert not any(map(is_alive, pids))
    assert await site.does(id, "echo alive") == "alive"

    await site.send(id, hiding)
    pids = await eventually(lambda: len(found := sleepers(site)) == 2 and found)
    await site.pinard("kill", id)
    await site.session(id, state="terminated")
    assert not any(map(is_alive, pids))


async def test_it_never_runs_unconfined(site):
    await up(site, sandbox=False)
    earlier = await site.spawn("!say one")
    await site.session(earlier, state="idle")
    await site.pinard("down")
    started = site.log.read_text()

    # bubblewrap as it answers where user namespaces are forbidden.
    (program := site.folder / "bin/bwrap").parent.mkdir()
    program.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    program.chmod(0o755)
    site.env["PATH"] = f"{program.parent}:{site.env['PATH']}"
    await up(site, sandbox=True, vigne={"post_create": f"touch {site.folder}/prepared"})
    await site.send(earlier, "!say two")
    await site.session(earlier, lambda s: "cannot be confined" in s.detail)
    await site.session(await site.spawn("!say three"), lambda s: "uid map: Permission denied" in s.detail)
    assert site.log.read_text() == started
    assert not (site.folder / "prepared").exists()

    findings = (await site.pinard("doctor", "--json", status=1)).json["findings"]
    (finding,) = [one for one in findings if one["subject"] == "Sandbox of api"]
    assert finding["verdict"] == "failed"
    assert "uid map" in finding["text"]
