"""`agent.py FOLDER`: obeys the last `order NAME DEED` of its conversation, and logs to FOLDER/deeds.jsonl.

Its conversations, in FOLDER/conversations, are the record of which messages reached it.
"""

import json
import re
import secrets
import subprocess
import sys
from pathlib import Path

from pinard_bot.app.demo.acp_agent import Agent, Turn

GIT = ("git", "-c", "user.name=Agent", "-c", "user.email=agent@example.invalid")
# A recap quotes earlier orders, so only those that start a line are new.
ORDER = re.compile(r"^order (\S+) (\w+)$", re.MULTILINE)
# So that faults find turns under way.
_THINKING_SECONDS = 0.1


class Work:
    def __init__(self, turn: Turn, log: Path) -> None:
        self._turn = turn
        self._log = log
        said = [*(message.text for message in turn.history if message.role == "user"), turn.prompt]
        self._order, self._deed = ORDER.findall("\n".join(said))[-1]

    def play(self) -> None:
        self._note("began")
        self._turn.cancelled.wait(_THINKING_SECONDS)
        if self._deed == "ask":
            self._note("asked", request := secrets.token_hex(6))
            allowed = self._turn.run(f": deploy {request}")
            self._note("allowed" if allowed else "refused", request)
        elif self._deed != "talk":
            (self._turn.cwd / (name := f"{self._order}.txt")).write_text(f"{self._order}\n")
            self._note("wrote", name)
            if self._deed == "commit":
                self._commit(name)
        self._note("finished")
        self._turn.say(f"Finished {self._order} ({secrets.token_hex(4)}).")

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
        entry = {"order": self._order, "event": event, "about": about}
        # One unbuffered append, since the agents share the log.
        with self._log.open("ab", buffering=0) as log:
            log.write(json.dumps(entry).encode() + b"\n")


def main() -> None:
    folder = Path(sys.argv[1])
    log, conversations = folder / "deeds.jsonl", folder / "conversations"
    Agent(lambda turn: Work(turn, log).play(), name="campaign", sessions_dir=conversations).serve()


if __name__ == "__main__":
    main()
