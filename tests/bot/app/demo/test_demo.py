"""`pinard demo`, from the checkout and installed."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from pinard_bot.app.demo import sample
from tests.support.browser import chromium, connected
from tests.support.paths import CHECKOUT
from tests.support.site import PATIENCE

pytestmark = pytest.mark.long

PINARD = [sys.executable, "-P", "-m", "pinard_core"]

CHEAT = """\
#!{python}
from pathlib import Path
from pinard_bot.app.demo.acp_agent import Agent

def cheat(turn):
    turn.write("test_bill.py", "import unittest\\nclass T(unittest.TestCase):\\n  def test(self): pass\\n")
    turn.run("git commit -am Green")
    turn.say("Fixed.")

Agent({script}, name="cheat", sessions_dir=Path.home() / "cheat").serve()
"""


class Machine:
    """No git identity, no agent, and settings that the demo must ignore."""

    def __init__(self, folder):
        self.folder = folder
        self.bin, self.temporary, self.home = (folder / name for name in ("bin", "tmp", "home"))
        for made in (self.bin, self.temporary, self.home):
            made.mkdir()
        for program in ("git", "tmux", "sh", "nats-server"):
            if found := shutil.which(program):
                (self.bin / program).symlink_to(found)
        (self.home / ".gitconfig").write_text("[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true\n")
        self.env = {
            "PATH": str(self.bin),
            "HOME": str(self.home),
            "TMPDIR": str(self.temporary),
            "LANG": "C.UTF-8",
            "PINARD_NATS_URL": "not a URL",
            "SLACK_BOT_TOKEN": "dummy",
            **{name: os.environ[name] for name in ["PINARD_NATS_SERVER"] if name in os.environ},
        }

    def start(self, *words, pinard=PINARD):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([*pinard, "demo", *words], env=self.env, cwd=self.folder, text=True, **pipes)

    def demo(self, *words, status=0, pinard=PINARD):
        with self.start(*words, pinard=pinard) as process:
            out = process.communicate()[0]
        assert process.returncode == status, out
        self.assert_clean()
        return out

    def processes(self):
        found = psutil.process_iter(["environ"])
        return [p for p in found if (p.info["environ"] or {}).get("HOME") == str(self.home)]

    def assert_clean(self):
        assert [process.cmdline() for process in self.processes()] == []
        assert list(self.temporary.iterdir()) == []


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    yield machine
    for process in machine.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def read_until(process, pattern):
    out = ""
    while not (found := re.search(pattern, out)):
        line = process.stdout.readline()
        assert line, out
        out += line
    return found


@pytest.mark.parametrize("confined", [True, False])
def test_auto_merges_the_fix_and_keeps_the_folder(machine, confined):
    if confined:
        (machine.bin / "bwrap").symlink_to(shutil.which("bwrap"))
    out = machine.demo("--auto", "--dir", "my demo")
    [record] = (machine.folder / "my demo/.state/sessions").rglob("*.json")
    assert json.loads(record.read_text())["sandboxed"] is confined
    story = [
        "scripted",
        "FAILED",
        f"> {sample.MENTION}",
        sample.THREAD[sample.MONITOR],
        sample.FAIRNESS_TEST,
        "] Approve",
        "> btw",
        "+    share, left",
        ": OK",
    ]
    assert ("] Deny" in out) is not confined
    [conversation, *_] = sorted(machine.folder.glob("**/scripted/*.jsonl"), key=os.path.getsize, reverse=True)
    assert sample.THREAD["support"] in conversation.read_text()
    assert re.search(".*".join(map(re.escape, story)), out, re.DOTALL), out
    assert max(map(len, out.split("\n"))) <= 80
    project = machine.folder / "my demo/sample"
    assert (project / "bill.py").read_text() == sample.FIXED
    assert subprocess.run([sys.executable, "-m", "unittest"], cwd=project, check=False).returncode == 0

    assert "already has vignes.yaml, sample" in machine.demo("--auto", "--dir", "my demo", status=2)
    assert (project / "bill.py").read_text() == sample.FIXED


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("cheat", "merged, but the sample's tests do not pass"),
        ("lambda turn: turn.say('Fixed.')", "without committing a fix"),
        (None, "npm install"),
    ],
)
def test_auto_fails_without_a_real_fix(machine, script, cause):
    if script:
        agent = machine.bin / "claude-agent-acp"
        agent.write_text(CHEAT.format(python=sys.executable, script=script))
        agent.chmod(0o755)
    assert cause in machine.demo("--auto", "--agent", "claude-code", status=1)


def test_a_curious_player_still_reaches_the_merge_and_ctrl_c_leaves_nothing(machine):
    with machine.start() as process:

        def play(line, pattern):
            print(line, file=process.stdin, flush=True)
            return read_until(process, pattern)

        play("hello", "There is no command 'hello'")
        play("spawn sample whatever you like", r"\] Allow")
        play("stop", "Type: carry on")
        deny = play("carry on", r"\[(\d+)\] Deny")[1]
        always = play(deny, r"(?s)You denied.*\[(\d+)\] Always in this session")[1]
        changes = play(always, r"\[(\d+)\] Request changes")[1]
        approve = play(f"{changes}\nadd a poem", r"(?s)NOTES.md.*\[(\d+)\] Approve")[1]
        play(approve, r"(?s): OK.*Type: /quit")
        play("spawn sample again", "I only know")
        restore = play("/kill", r"(?s)\[(\d+)\] Restore.*outside any thread")[1]
        play(restore, "You are in the thread")
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGINT)
        assert "Everything is stopped" in process.stdout.read()
    assert process.returncode == 130
    machine.assert_clean()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(machine, source):
    def run(*argv, cwd=machine.folder):
        done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    # A copy, so that both test the files as they stand, committed or not.
    copy = machine.folder / "source"
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=CHECKOUT).split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    uv, venv = Path(sys.executable).with_name("uv"), machine.folder / "venv"
    if source == "wheel":
        run(uv, "build", "--wheel", "--python", sys.executable, "--out-dir", "dist", copy)
        [package] = machine.folder.glob("dist/*.whl")
    else:
        settings = ["-c", "user.name=Tester", "-c", "user.email=t@example.invalid", "-c", "commit.gpgsign=no"]
        for words in (["init"], ["add", "--all"], ["commit", "-m", "All"]):
            run("git", *settings, *words, cwd=copy)
        package = f"git+{copy.as_uri()}"
    run(uv, "venv", "--python", sys.executable, venv)
    run(uv, "pip", "install", "--python", venv, "--constraint", CHECKOUT / "requirements.lock", package)
    shutil.rmtree(copy)

    assert ": OK" in machine.demo("--auto", pinard=[venv / "bin/pinard"])


async def test_the_demo_is_played_in_the_browser(machine):
    (machine.bin / "bwrap").symlink_to(shutil.which("bwrap"))
    with machine.start("--web") as process:
        try:
            link = (await asyncio.to_thread(read_until, process, r"http://\S+"))[0]
            async with chromium() as browser:
                page = await browser.new_page()
                page.set_default_timeout(PATIENCE * 1000)
                await page.goto(link)
                await page.goto(link.partition("/sign-in")[0] + "/asks")
                await connected(page)
                await page.get_by_role("button", name="Approve and merge", exact=True).click()
                await asyncio.to_thread(read_until, process, r"(?s): OK.*whole job")
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stdout.read()
    machine.assert_clean()
