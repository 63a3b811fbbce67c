"""`agent.py FOLDER SEED SESSIONS`: the day's agent. It logs each command that it runs to FOLDER/ran.jsonl."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import workload  # A sibling: the agent runs as a script, in somebody's workspace.

from pinard_bot.app.demo.acp_agent import Agent, Turn

GIT = ("git", "-c", "user.name=Agent", "-c", "user.email=agent@example.invalid")


class Work:
    """One turn. Edits and git go unasked, so only the workload's commands raise permissions."""

    def __init__(self, turn: Turn, day: list[workload.Task], log: Path) -> None:
        self._turn = turn
        self._log = log
        self._prompts = [*(said.text for said in turn.history if said.role == "user"), turn.prompt]
        self._task = next((task for task in day if f"Do {task.name}" in self._prompts[0]), None)

    def play(self) -> None:
        self._turn.say(self._act())
        runaway = self._task and self._task.runaway
        price = workload.RUNAWAY_TURN_DOLLARS if runaway else workload.TURN_DOLLARS
        self._turn.spent(tokens=10_000, used=10_000, size=200_000, dollars=price * len(self._prompts))

    def _act(self) -> str:
        if not (task := self._task):
            self._git("rm", "-q", workload.BREAKAGE)
            return self._commit("Mend the lock file")
        if len(self._prompts) == 1:
            return self._begin(task)
        if task.runaway:
            self._write(workload.RUNAWAY_FILE, f"attempt {len(self._prompts)}")
            return self._commit("Try again")
        failures = ["The pipeline failed" in said and "Merge main" not in said for said in self._prompts]
        if not failures[-1]:
            return self._update()
        return self._commit("Try a fix") if sum(failures) == 1 else "My change is not the cause."

    def _begin(self, task: workload.Task) -> str:
        for command in task.commands:
            if self._turn.run(command):
                with self._log.open("a") as log:
                    log.write(json.dumps([task.name, command, time.monotonic()]) + "\n")
        self._write(task.file, task.name)
        if task.collides:
            self._write(workload.SHARED_FILE, *self._owners("HEAD"), task.name)
        if task.runaway:
            self._write(workload.RUNAWAY_FILE, "attempt 1")
        return self._commit(f"Finish {task.name}")

    def _update(self) -> str:
        owners = self._owners("HEAD") | self._owners("main")
        self._git("merge", "--no-commit", "--no-ff", "-X", "ours", "main")
        self._write(workload.SHARED_FILE, *owners)
        return self._commit("Merge main")

    def _owners(self, commit: str) -> set[str]:
        return set(self._git("show", f"{commit}:{workload.SHARED_FILE}").split())

    def _write(self, name: str, *lines: str) -> None:
        (self._turn.cwd / name).write_text("".join(f"{line}\n" for line in sorted(lines)))

    def _commit(self, subject: str) -> str:
        self._git("add", "-A")
        # As a tool call, which is how a real agent commits.
        ran = self._turn.run(shlex.join([*GIT, "commit", "-q", "--allow-empty", "-m", subject]), ask=False)
        assert ran and not ran.status, ran
        return f"Committed: {subject}."

    def _git(self, *words: str) -> str:
        return subprocess.check_output([*GIT, *words], cwd=self._turn.cwd, text=True)


def main() -> None:
    folder, day = Path(sys.argv[1]), workload.tasks(*map(int, sys.argv[2:]))
    log = folder / "ran.jsonl"
    Agent(lambda turn: Work(turn, day, log).play(), name="day", sessions_dir=folder / "conversations").serve()


if __name__ == "__main__":
    main()
