"""`init`, `add vigne` and `doctor` on real projects, with a package index of the test's own."""

import asyncio
import os
import pty
import signal
import subprocess
import sys

import psutil
import pytest
import yaml

from pinard_core.model.events import Answer
from tests.support.package_index import HOST, SHOP, commit_all
from tests.support.site import eventually

pytestmark = pytest.mark.long

SHELL = {"main.sh": "echo hello\n", "Makefile": "test:\n\tsh main.sh\n"}


@pytest.fixture
def cannot_confine(site):
    (program := site.folder / "bin/bwrap").parent.mkdir()
    program.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    program.chmod(0o755)
    site.env["PATH"] = f"{program.parent}:{site.env['PATH']}"


async def init(site, files, *flags):
    """What it said, and the project's keys."""
    commit_all(site, files)
    said = (await site.pinard("init", site.repo, *flags)).out
    return said, written(site)


def written(site, name="api"):
    return yaml.safe_load((site.root / "vignes.yaml").read_text())["vignes"][name]


async def up_as_written(site):
    site.use_defaults()
    await site.up(vigne=written(site))


async def trial_findings(site, *flags):
    findings = (await site.pinard("doctor", "--json", *flags, status=None)).json["findings"]
    return [one for one in findings if one["subject"].startswith(("Trial", "Network"))]


async def test_after_init_on_a_python_project_with_a_venv_the_first_tasks_tests_run(site, index):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", site.repo / ".venv"], check=True)
    said, vigne = await init(site, SHOP)
    assert "The tests ran, and pass (1 passed, 1 skipped)." in said
    assert HOST in said
    assert HOST in vigne["network"]
    assert "symlinks" not in (site.root / "vignes.yaml").read_text()

    await up_as_written(site)
    id = await site.spawn("!run python -m unittest 2>&1; echo [$(git status --short)]\n!commit a.txt hello")
    answer = await site.event(id, Answer)
    assert "OK (skipped=1)\n[]" in answer.text
    await site.decide(await site.ask("needs_approval"), "approve")
    await site.session(id, state="done")
    assert len(site.prompts) == 1


async def test_doctor_names_a_host_that_network_lacks_and_its_fix_works(site, index):
    await init(site, SHOP, "--no-trial")
    trial, network = await trial_findings(site)
    assert (trial["verdict"], network["verdict"]) == ("failed", "warning")
    assert HOST in network["text"]

    fix = network["fix"].removeprefix("Run: pinard")
    subprocess.run(
        f"{sys.executable} -m pinard_core {fix}", shell=True, cwd=site.root, env=site.env, check=True
    )
    assert (await trial_findings(site))[0]["verdict"] == "ok"
    assert await trial_findings(site, "--no-trial") == []


async def test_a_failed_set_up_is_shown_and_the_offered_spawn_can_start(site, index):
    said, vigne = await init(site, SHOP | {"requirements.txt": "absent\n"})
    assert "The set-up failed" in said
    assert "No matching distribution found for absent" in said
    assert "pinard spawn --vignoble" in said
    assert not vigne.keys() & {"post_create", "tests"}
    assert "# post_create:" in (site.root / "vignes.yaml").read_text()

    await up_as_written(site)
    await site.spawn("Work it out")
    await site.prompted("Work it out")


@pytest.mark.parametrize(
    ("recipe", "words", "kept"),
    [
        ("sh main.sh", "The tests ran, and pass.", True),
        ("echo '1 failed, 2 passed in 1s'; false", "some already fail (2 passed, 1 failed)", True),
        ("no-such-runner", "could not run the tests", False),
        ("true", "still passes when every source file has been broken", False),
        ("tail -f /dev/null", "had not finished when the time was up", True),
    ],
)
async def test_init_says_what_it_found_and_keeps_only_a_command_that_tests(site, recipe, words, kept):
    limit = ["--trial-seconds", "2"] if "tail" in recipe else []
    said, vigne = await init(site, SHELL | {"Makefile": f"test:\n\t{recipe}\n"}, *limit)
    assert words in said
    assert ("tests" in vigne) is kept
    await site.pinard("check")


async def test_a_project_with_no_tests_has_no_checks(site):
    said, vigne = await init(site, {})
    assert "no checks" in said
    assert "tests" not in vigne


async def test_what_set_up_and_tests_make_is_never_the_agents_change(site):
    _, vigne = await init(site, SHELL | {"Makefile": "test:\n\tsh main.sh > 'report [1].txt'\n"})
    site.use_defaults()
    await site.up(vigne=vigne | {"post_create": ["mkdir .venv; touch .venv/a"]})
    id = await site.spawn("!run make -s test; touch mine; git status --short")
    assert (await site.event(id, Answer)).text.strip() == "?? mine"


async def test_add_vigne_tries_the_project_too(site):
    (site.root / "vignes.yaml").write_text("vignes:\n")
    commit_all(site, SHELL)
    assert "and pass" in (await site.pinard("add", "vigne", "web", "--path", site.repo)).out
    assert written(site, "web")["tests"] == {"command": "make test"}


async def test_the_trial_is_confined(site):
    decoy = site.folder / "decoy"
    said, _ = await init(site, SHELL | {"Makefile": f"test:\n\t-touch {decoy}\n\tsh main.sh\n"})
    assert "and pass" in said
    assert not decoy.exists()


async def test_where_it_cannot_confine_no_code_runs_until_a_person_says_so(site, cannot_confine):
    decoy = site.folder / "decoy"
    said, vigne = await init(site, SHELL | {"Makefile": f"test:\n\ttouch {decoy}\n\tsh main.sh\n"})
    assert "cannot confine" in said
    assert "pinard doctor --unconfined" in said
    assert vigne["tests"] == {"command": "make test"}
    assert [one["verdict"] for one in await trial_findings(site)] == ["warning"]
    assert not decoy.exists()
    assert [one["verdict"] for one in await trial_findings(site, "--unconfined")] == ["ok"]
    assert decoy.exists()


async def test_at_a_terminal_a_person_allows_the_trial_and_takes_the_offer_of_an_agent(site, cannot_confine):
    site.commit("Makefile", "test:\n\tno-such-runner\n")
    (site.root / "vignes.yaml").write_text(yaml.safe_dump(site.config | {"vignes": None}))
    ours, theirs = pty.openpty()
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    adding = await site.start("add", "vigne", "api", "--path", site.repo, **terminal)
    os.write(ours, b"y\ny\n")
    try:
        assert await adding.wait() == 0
        assert b"could not run the tests" in os.read(ours, 65536)
    finally:
        os.close(ours)
        os.close(theirs)
    await site.prompted("Work out how to install this project")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_ctrl_c_leaves_nothing_behind(site, number):
    site.commit("Makefile", f"test:\n\ttail -f /dev/null {site.folder.name}\n")
    before = {*site.folder.rglob("*")}

    def testing():
        running = psutil.process_iter(["cmdline"])
        return [p for p in running if p.info["cmdline"] == ["tail", "-f", "/dev/null", site.folder.name]]

    process = await site.start("init", site.repo, stderr=asyncio.subprocess.PIPE)
    await eventually(testing)
    process.send_signal(number)
    assert b"Traceback" not in (await process.communicate())[1]
    await eventually(lambda: not testing())
    assert {*site.folder.rglob("*")} == before


async def test_a_hidden_npmrc_reads_as_empty_since_yarn_stops_at_one_that_it_cannot_open(site):
    prefix = site.folder / "jdk-and-node"
    for name in ("release", "bin/java", "etc/npmrc"):
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_text("token")
    site.env["PATH"] += f":{prefix}/bin"
    recipe = f'text=$$(cat {prefix}/etc/npmrc) && test -z "$$text" && sh main.sh'
    said, _ = await init(site, SHELL | {"Makefile": f"test:\n\t{recipe}\n"})
    assert "and pass" in said
