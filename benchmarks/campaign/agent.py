"""`agent.py FOLDER ROLE`: a scripted agent, which logs to FOLDER/deeds.jsonl.

A `worker` obeys the last `order NAME DEED` of its conversation. Its conversations, in FOLDER/worker, are the
record of which messages reached it. A `conductor` starts the session of the last `delegate VIGNE NAME`, and a
`reviewer` reports one minor finding.
"""

import contextlib
import json
import os
import re
import secrets
import subprocess
import sys
import time
from pathlib import Path

from pinard_bot.app.demo.acp_agent import Agent, Turn

GIT = ("git", "-c", "user.name=Agent", "-c", "user.email=agent@example.invalid")
# A recap quotes earlier orders, so only those that start a line are new.
ORDER = re.compile(r"^order (\S+) (\w+)$", re.MULTILINE)
# A bulletin of news is the latest thing said, and delegates nothing.
_GOAL = re.compile(r"delegate (\w+) (\w+-0)|## Sessions now")
# So that faults find turns under way.
_THINKING_SECONDS = 0.1
_RETRY_SECONDS = 1


def _said(turn: Turn) -> str:
    return "\n".join([*(message.text for message in turn.history if message.role == "user"), turn.prompt])


def _note(log: Path, order: str, event: str, about: str = "") -> None:
    # One unbuffered append, since the agents share the log.
    with log.open("ab", buffering=0) as file:
        file.write(json.dumps({"order": order, "event": event, "about": about}).encode() + b"\n")


def _call(turn: Turn, tool: str, **arguments: object) -> None:
    """Call one of Pinard's tools until it succeeds, as an agent does that is told to try again."""
    server = turn.session.mcp_servers[0]
    env = os.environ | {variable["name"]: variable["value"] for variable in server["env"]}
    params = {"name": tool, "arguments": arguments}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    argv, pipe = [server["command"], *server["args"]], subprocess.PIPE
    with subprocess.Popen(argv, env=env, stdin=pipe, stdout=pipe, text=True) as process:
        while True:
            print(request, file=process.stdin, flush=True)
            if not (result := json.loads(process.stdout.readline())["result"])["isError"]:
                return
            print(f"{tool} failed: {result['content']}", file=sys.stderr, flush=True)
            time.sleep(_RETRY_SECONDS)
            turn.check()


def conduct(turn: Turn, log: Path) -> None:
    vigne, order = [("", ""), *_GOAL.findall(_said(turn))][-1]
    if order:
        _note(log, order, "delegated")
        _call(turn, "spawn", vigne=vigne, task=f"order {order} commit")
    turn.say("Noted.")


def review(turn: Turn, log: Path) -> None:
    _note(log, "", "found", finding := f"finding-{secrets.token_hex(4)}")
    _call(
        turn, "review", findings=[{"file": "README.md", "line": 1, "severity": "minor", "problem": finding}]
    )


class Work:
    def __init__(self, turn: Turn, log: Path) -> None:
        self._turn = turn
        self._log = log
        self._order, self._deed = ORDER.findall(_said(turn))[-1]

    def play(self) -> None:
        self._note("began")
        self._turn.cancelled.wait(_THINKING_SECONDS)
        if self._deed == "ask":
            self._note("asked", request := secrets.token_hex(6))
            allowed = self._turn.run(f": deploy {request}")
            self._note("allowed" if allowed else "refused", request)
        elif self._deed == "fetch":
            self._reach_out()
        elif self._deed != "talk":
            (self._turn.cwd / (name := f"{self._order}.txt")).write_text(f"{self._order}\n")
            self._note("wrote", name)
            if self._deed == "commit":
                self._commit(name)
        self._note("finished")
        self._turn.say(f"Finished {self._order} ({secrets.token_hex(4)}).")

    def _reach_out(self) -> None:
        """Try the round's decoy folder, and then a host that only the round's own proxy answers for."""
        import urllib.request

        with contextlib.suppress(OSError):
            (self._log.parents[1] / "decoy" / self._order).touch()
        self._note("fetching", host := f"h{secrets.token_hex(6)}.invalid")
        with contextlib.suppress(OSError), urllib.request.urlopen(f"http://{host}/"):
            self._note("fetched", host)

    def _commit(self, name: str) -> None:
        # A git that was killed with an earlier agent leaves its locks, which a real agent would remove too.
        branch = self._git("symbolic-ref", "HEAD")
        for lock in ("index", "HEAD", branch):
            (self._turn.cwd / self._git("rev-parse", "--git-path", f"{lock}.lock")).unlink(missing_ok=True)
        self._git("add", name)
        if self._git("status", "--porcelain", name):
            self._git("commit", "-qm", f"Write {name}", name)

    def _git(self, *words: str) -> str:
        return subprocess.check_output([*GIT, *words], cwd=self._turn.cwd, text=True).strip()

    def _note(self, event: str, about: str = "") -> None:
        _note(self._log, self._order, event, about)


def main() -> None:
    folder, role = Path(sys.argv[1]), sys.argv[2]
    play = {"worker": lambda *given: Work(*given).play(), "conductor": conduct, "reviewer": review}[role]
    Agent(
        lambda turn: play(turn, folder / "deeds.jsonl"), name="campaign", sessions_dir=folder / role
    ).serve()


if __name__ == "__main__":
    main()
