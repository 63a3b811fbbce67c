"""The real command, on real programs."""

import asyncio
import json
import sys

import pytest

from pinard_core.app.doctor import agents, forges, programs, running
from pinard_core.app.doctor.checks import Check, run_all
from pinard_core.config_files.loader import load
from pinard_core.model.health import Health, explained, ok
from pinard_core.system.processes import Finished
from tests.standins import puppet
from tests.standins.slack import FakeSlack
from tests.support.gitlab import use_gitlab
from tests.support.site import eventually, is_alive


async def doctor(site, status):
    report = (await site.pinard("doctor", "--json", status=status)).json
    assert report["ok"] is (status == 0)
    assert all(one["fix"] for one in report["findings"] if one["verdict"] != "ok")
    return report["findings"]


def subjects(findings, verdict):
    return {one["subject"] for one in findings if one["verdict"] == verdict}


def files(*folders):
    return {path: path.is_file() and path.read_bytes() for folder in folders for path in folder.rglob("*")}


def examined(site, kind, **options):
    return run_all(kind.checks(site.vignoble, load(site.vignoble)), **options)


async def test_a_sound_vignoble_passes_with_nothing_running_and_is_left_as_it_was(site):
    async with FakeSlack() as slack:
        site.env |= slack.env
        site.configure(chat={"slack": {"channel": slack.channel}})
        before = files(site.root, site.repo)
        findings = await doctor(site, 0)
    wanted = {"git", "tmux", "nats-server", "Agent puppet", "Project api", "Slack channel C0GENERAL"}
    assert wanted <= subjects(findings, "ok")
    assert {"Processes", "Slack people"} <= subjects(findings, "warning")
    assert files(site.root, site.repo) == before
    assert (slack.violations, slack.posts()) == ([], [])


async def test_a_broken_file_or_checkup_hides_nothing_else(site):
    (site.root / "vignes.yaml").write_text("vignes: [")
    package = site.folder / "extra/extra-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: extra\nVersion: 1\n")
    points = ["[pinard.checkups]", "gone = nowhere:examine", "leaky = extra:leaky", "odd = extra:odd"]
    (package / "entry_points.txt").write_text("\n".join(points))
    (package.parent / "extra.py").write_text(
        "async def leaky(vignoble): raise SystemExit(vignoble.env['OUR_TOKEN'])\n"
        "async def odd(vignoble): return ['fine']\n"
    )
    site.env |= {"PYTHONPATH": str(package.parent), "OUR_TOKEN": "not-for-printing"}
    ran = await site.pinard("doctor", status=1)
    failures = {line[9:].partition(":")[0] for line in ran.out.splitlines() if line.startswith("failed")}
    assert failures == {"Configuration", "Checkup gone", "Checkup leaky", "Checkup odd"}
    assert "ok       git: Version" in ran.out
    assert "Fix: Upgrade, reinstall or remove the package that provides nowhere:examine." in ran.out
    assert "not-for-printing" not in ran.out + ran.err


async def test_checks_run_side_by_side_and_one_that_hangs_is_cut_short():
    met = asyncio.Barrier(2)

    async def meet():
        await met.wait()
        return [ok("met", "")]

    checks = [Check("stuck", asyncio.Event().wait, "Unstick it."), Check("a", meet, ""), Check("b", meet, "")]
    stuck, *others = await run_all(checks, seconds=0.2)
    assert (stuck.verdict, stuck.fix, others) == ("failed", "Unstick it.", [ok("met", "")] * 2)


async def test_a_vignes_own_agent_fails_and_another_only_warns(site):
    dying, absent = {"command": puppet.command(die_at_start=True)}, {"command": ["no-such-agent"]}
    site.configure(agents={"puppet": dying, "spare": absent})
    own, spare = await examined(site, agents)
    assert (own.verdict, spare.verdict) == ("failed", "warning")
    assert "initialize" in own.text
    assert "agents.spare.command" in spare.fix


async def test_a_silent_agent_gets_no_secret_and_is_stopped(site):
    note = site.folder / "note"
    script = (
        f"import os, json, signal; print(json.dumps([os.getpid(), *os.environ]), file=open('{note}', 'w'))"
    )
    site.env["DISCORD_TOKEN"] = "ours"
    site.configure(agents={"puppet": {"command": [sys.executable, "-c", f"{script}; signal.pause()"]}})
    looking = asyncio.create_task(examined(site, agents))
    pid, *variables = json.loads(await eventually(lambda: note.exists() and note.read_text()))
    looking.cancel()
    await asyncio.wait([looking])
    assert not is_alive(pid)
    assert "HOME" in variables
    assert "DISCORD_TOKEN" not in variables


async def test_gitlab_is_read_and_a_push_is_only_rehearsed(site, gitlab):
    project = use_gitlab(site, gitlab)
    before = files(project.repository.path)
    assert [one.verdict for one in await examined(site, forges)] == ["ok", "ok"]
    assert files(project.repository.path) == before

    site.git("remote", "set-url", "origin", f"{gitlab.url}/acme/other.git")
    assert "cannot push" in (await examined(site, forges))[1].text
    gitlab.violations.clear()
    project.hidden = True
    assert "Correct `repo`" in (await examined(site, forges))[0].fix
    gitlab.token = "another"
    assert "PINARD_GITLAB_TOKEN" in (await examined(site, forges))[0].fix


@pytest.mark.parametrize(
    ("vigne", "cause"), [({"default_branch": "trunk"}, "no branch 'trunk'"), ({"path": "moved"}, "no folder")]
)
async def test_a_local_project_needs_its_folder_and_branch(site, vigne, cause):
    site.configure(vigne)
    [finding] = await examined(site, forges)
    assert (finding.verdict, cause in finding.text) == ("failed", True)


async def test_only_programs_in_use_are_needed(site):
    site.configure(runtime="process")
    site.env |= {"PATH": str(site.home), "PINARD_NATS_URL": "nats://127.0.0.1:1"}
    [git] = await examined(site, programs)
    assert (git.subject, git.verdict) == ("git", "failed")


@pytest.mark.parametrize(
    ("code", "said", "verdict"),
    [
        (0, "tmux 3.2a", "ok"),
        (0, "tmux next-3.10", "ok"),
        (0, "tmux 3.1c", "failed"),
        (0, "tmux master", "warning"),
        (127, "libevent-2.1.so.7: cannot open", "failed"),
    ],
)
def test_versions(code, said, verdict):
    assert programs.judge(programs.TMUX, "tmux", Finished(code, said, "")).verdict == verdict


def test_a_component_that_should_run_and_does_not_is_a_failure():
    [bot] = running.judge_processes(["up", "daemon"], ["daemon", "bot"])
    assert (bot.verdict, "pinard logs bot" in bot.fix) == ("failed", True)


def test_an_error_is_split_into_cause_and_fix():
    assert explained("No a.b here. Make it. Retry.", "else") == ("No a.b here.", "Make it. Retry.")
    assert explained("It broke.", "else") == ("It broke.", "else")
    assert explained("One. Mend it.\nTwo.", "else") == ("One. Mend it.\nTwo.", "else")


@pytest.mark.long
async def test_a_running_vignoble_and_its_health(site):
    await site.up()
    await site.bus.report(Health(component="pager", problems={"x": "It is down. Raise it."}))
    findings = await doctor(site, 0)
    assert {"Bus", "Processes"} <= subjects(findings, "ok")
    assert {
        "subject": "Health of pager",
        "verdict": "warning",
        "text": "It is down.",
        "fix": "Raise it.",
    } in (findings)
