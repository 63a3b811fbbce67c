"""Whether a session is confined when nothing says so, and what it can reach then."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.events import Answer
from pinard_core.model.sessions import REGISSEUR
from pinard_core.sandbox import selftest
from tests.standins import puppet
from tests.support.site import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")


def bwrap_that(folder, script):
    """A PATH with that `bwrap` first."""
    (program := folder / "bin/bwrap").parent.mkdir()
    program.write_text(f"#!/bin/bash\n{script}\n")
    program.chmod(0o755)
    return f"{program.parent}:{os.environ['PATH']}"


@pytest.mark.parametrize(
    ("dropped", "found"),
    [
        ("--nothing", ""),
        ("--unshare-pid", "could signal a process outside"),
        ("--unshare-net", "could send to a port outside, and could connect to an abstract socket"),
    ],
)
async def test_the_self_test_finds_a_sandbox_that_leaks(tmp_path, dropped, found):
    keep = f'for word; do shift; [ "$word" = {dropped} ] || set -- "$@" "$word"; done'
    path = bwrap_that(tmp_path, f'{keep}; exec {shutil.which("bwrap")} "$@"')
    said = await selftest.obstacle({"PATH": path, "HOME": str(tmp_path)})
    assert found in said if found else said == ""


async def test_the_self_test_finds_one_that_shows_the_files(tmp_path):
    shown = '[ "$word" != --remount-ro ] || set -- "$@" --bind /tmp /tmp'
    binding = f'for word; do shift; {shown}; set -- "$@" "$word"; done'
    path = bwrap_that(tmp_path, f'{binding}; exec {shutil.which("bwrap")} "$@"')
    said = await selftest.obstacle({"PATH": path, "HOME": str(tmp_path)})
    assert all(deed in said for deed in ("read a file", "write a file", "connect to a socket"))


async def test_where_it_cannot_confine_status_and_doctor_say_so_and_a_person_is_asked(site):
    site.use_defaults()
    refusal = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    await site.up(env={"PATH": bwrap_that(site.folder, refusal)}, vigne={"tests": "sh test.sh"})
    session = await site.session(await site.spawn("!run sh test.sh"))
    await site.ask("permission")
    assert not session.sandboxed

    async def problems():
        return (await site.pinard("status", "--json")).json["problems"]

    (problem,) = await eventually(problems)
    assert "uid map: Permission denied" in problem["text"]
    assert "Allow user namespaces" in problem["text"]
    findings = (await site.pinard("doctor", "--json", status=None)).json["findings"]
    (finding,) = [one for one in findings if one["subject"] == "Sandbox of api"]
    assert (finding["verdict"], finding["fix"][:21]) == ("warning", "Allow user namespaces")


@pytest.mark.parametrize("sandbox", ["auto", False])
async def test_no_secret_of_pinards_is_above_a_workspace_or_a_test_checkout(site, sandbox):
    site.use_defaults()
    (site.root / ".env").write_text("WORD=the-tests-own-secret\n")
    upwards = 'd=$PWD; while [ -n "$d" ]; do cat "$d/.env" 2>/dev/null; d=${d%/*}; done; echo looked'
    tests = f"({upwards}) > {site.shared}/tests"
    await site.up(sandbox=sandbox, permissions="auto", conductors={"maitres": False}, vigne={"tests": tests})
    id = await site.spawn("!commit a.txt hello")
    await site.ask("needs_approval")
    assert (site.shared / "tests").read_text() == "looked\n"
    for name in (id, REGISSEUR):
        assert await site.does(name, upwards) == "looked"
        session = await site.session(name)
        assert not Path(session.workspace).is_relative_to(site.root)
        assert session.sandboxed == bool(sandbox)
        assert await site.does(name, f"ls {site.root}/.env 2>/dev/null | wc -l") == ("0" if sandbox else "1")


async def test_a_confined_agent_cannot_edit_the_users_clone_of_any_project(site):
    site.use_defaults()
    site.git("clone", "-q", site.repo, other := site.home / "src/web")
    site.config["vignes"]["web"] = {"path": str(other)}
    await site.up()
    id = await site.spawn("!say hello")
    await site.does(
        id, "; ".join(f"mkdir -p {at}; echo edited > {at}/README.md" for at in (other, site.repo))
    )
    assert [site.git("status", "--porcelain", cwd=at) for at in (other, site.repo)] == ["", ""]


async def test_a_link_among_the_workspaces_programs_opens_nothing_at_the_next_start(site):
    site.use_defaults()
    (private := site.folder / "private").mkdir()
    (private / "key").touch(0o700)
    await site.up()
    id = await site.spawn(
        f"!do mkdir -p .venv/bin; for p in node java; do ln -s {private}/key .venv/bin/$p; done"
    )
    await site.session(id, state="idle")
    await site.pinard("down")
    await site.up()
    assert "No such file" in await site.does(id, f"ls {private}")


async def test_a_failed_check_names_files_as_from_the_top_of_the_project(site):
    site.use_defaults()
    await site.up(vigne={"tests": "echo broken in $PWD/a.txt; false"})
    await site.spawn("!commit a.txt hello")
    await site.prompted("broken in ./a.txt")


async def test_a_session_that_began_unconfined_goes_on_where_it_is_with_its_conversation(site):
    site.use_defaults()
    await site.up(sandbox=False)
    before = await site.session(id := await site.spawn("!write draft.txt words"), state="idle")
    await site.pinard("down")
    await site.up(sandbox="auto")
    await site.send(id, f"!do cat draft.txt; test -e {site.root}/vignes.yaml && echo ' unconfined'")
    await site.event(id, Answer, lambda answer: answer.text == "words unconfined")
    assert (await site.session(id)).workspace == before.workspace
    assert len(puppet.entries(site.log, "session/load")) == 1
    assert (await site.session(await site.spawn("!say new"))).sandboxed


@pytest.mark.parametrize("root", ["team", "src/api", "src/api/ops", "home"])
def test_workspaces_lie_in_neither_the_vignoble_nor_the_repository(tmp_path, monkeypatch, root):
    for name in (root, "home"):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    folder = Vignoble(tmp_path / root).workspaces(tmp_path / "src/api")
    assert not any(folder.is_relative_to(tmp_path / name) for name in (root, "src/api"))
    assert folder.is_relative_to(tmp_path)
