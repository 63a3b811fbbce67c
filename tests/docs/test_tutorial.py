"""docs/tutorial.md, followed as it is written, with the puppet for its agent.

The lines under "Install" change the machine, so they are not run here:

- `apt install` and `scripts/install-nats`: no test runs these lines, but `scripts/test` gets git, tmux and
  nats-server in the same ways.
- `pipx install`: `test_installed_outside_the_checkout` installs the package with uv, and runs it.
- `npm install`: `scripts/test --agents` installs that package, and `tests/agents` runs it.
"""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.bot.platforms.console.piped import Chat
from tests.standins import puppet
from tests.support.package_index import commit_all
from tests.support.paths import CHECKOUT

pytestmark = pytest.mark.long

PAGE = (CHECKOUT / "docs/tutorial.md").read_text()
BLOCKS = re.findall(r"```(\w*)\n(.*?)```", PAGE[PAGE.index("## 2.") :], re.DOTALL)
ADDED = "Run make test."


class Reader:
    """Someone at a terminal, who types what the page says and looks for what it shows."""

    def __init__(self, site):
        self.site, self.folder = site, site.home
        self.printed, self.chat = {}, None

    async def run(self, line):
        if self.chat:
            self.chat.process.stdin.close()
            assert await self.chat.process.wait() == 0
            self.chat = None
        where = self.site.folder / "cwd"
        process = await asyncio.create_subprocess_exec(
            *("bash", "-ec", f"{line}\npwd > {where}"),
            cwd=self.folder,
            env=self.site.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if line == "pinard chat":
            self.chat = Chat(process)
            return
        self.printed[line] = (await process.communicate())[0].decode()
        assert process.returncode == 0, self.printed
        self.folder = Path(where.read_text().strip())
        if line.startswith("pinard init"):
            self._use_the_puppet()

    async def follow(self, line):
        if typed := re.fullmatch(r"[\w-]+> (.*)", line):
            self.chat.type(typed[1])
            if typed[1] == "2":
                await self.chat.sees(re.escape(f"+{ADDED}"))
        elif not self.chat:
            assert line in [*self.printed.values()][-1]
        else:
            # Commits differ from run to run.
            await self.chat.sees(re.sub(r"\b[0-9a-f]{8}\b", r"\\w+", re.escape(line)))

    def _use_the_puppet(self):
        self.site.shared.mkdir()
        script = self.site.shared / "script.json"
        script.write_text(json.dumps({"how to run the tests": [rf"!commit README.md # api\n\n{ADDED}\n"]}))
        command = puppet.command(script=script, log=self.site.shared / "puppet.jsonl")
        agent = {"agent": "puppet", "agents": {"puppet": {"command": command}}}
        with (self.folder / "vignes.yaml").open("a") as file:
            yaml.safe_dump(agent | {"sandbox_write": [str(self.site.shared)]}, file)


async def test_the_tutorial_ends_in_a_merge(site):
    commit_all(site, {"main.sh": "echo hello\n", "Makefile": "test:\n\tsh main.sh\n"})
    site.git("clone", "-q", site.repo, site.home / "src/api")
    (programs := site.home / ".local/bin").mkdir(parents=True)
    (programs / "pinard").symlink_to(Path(sys.executable).with_name("pinard"))
    site.env["PATH"] = f"{programs}:{site.env['PATH']}"

    reader = Reader(site)
    for language, block in BLOCKS:
        for line in filter(None, block.splitlines()):
            await (reader.run(line) if language == "sh" else reader.follow(line))

    assert (site.home / "practice/api/README.md").read_text().endswith(f"{ADDED}\n")
    assert ADDED not in (site.home / "src/api/README.md").read_text()
    assert "Pinard is down" in reader.printed["pinard down"]
