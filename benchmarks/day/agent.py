"""`agent.py FOLDER SEED SESSIONS NAME=VALUE…`: the day's agent. It logs its commands to FOLDER/ran.jsonl."""

import json
import os
import re
import sys
from pathlib import Path

import workload  # A sibling: the agent runs as a script, in somebody's workspace.

from pinard_bot.app.demo.acp_agent import Agent, Turn

_TARGET = re.compile(r"Merge (\S+) into your branch")


class Work:
    """One turn. Every command and edit is put to Pinard first, as a careful agent's is."""

    def __init__(self, turn: Turn, day: list[workload.Task], log: Path) -> None:
        self._turn = turn
        self._log = log
        self._prompts = [*(said.text for said in turn.history if said.role == "user"), turn.prompt]
        self._task = next((task for task in day if f"Do {task.name}" in self._prompts[0]), None)

    def play(self) -> None:
        os.environ["REPO"] = str(self._turn.cwd)
        self._turn.say(self._act())

    def _act(self) -> str:
        if not (task := self._task):
            self._run(f'cd "$REPO" && git rm -q {workload.BREAKAGE} && {workload.CHECKS} 2>&1 | tail -5')
            return self._commit("Mend the lock file")
        if len(self._prompts) == 1:
            return self._begin(task)
        if task.runaway:
            self._write(workload.RUNAWAY_FILE, f"attempt {len(self._prompts)}")
            return self._commit("Try again")
        if target := _TARGET.search(self._turn.prompt):
            return self._update(target[1])
        failures = sum("The pipeline failed" in said for said in self._prompts)
        return self._commit("Try a fix") if failures == 1 else "My change is not the cause."

    def _begin(self, task: workload.Task) -> str:
        for command in task.commands:
            ran = self._turn.run(command)
            with self._log.open("a") as log:
                log.write(json.dumps([task.name, command, bool(ran and not ran.status)]) + "\n")
        self._write(task.file, task.name)
        if task.collides:
            self._write(workload.SHARED_FILE, *self._owners("HEAD"), task.name)
        if task.runaway:
            self._write(workload.RUNAWAY_FILE, "attempt 1")
        return self._commit(f"Finish {task.name}")

    def _update(self, target: str) -> str:
        owners = self._owners("HEAD") | self._owners(target)
        self._run(f'cd "$REPO" && git merge --no-commit --no-ff -X ours {target} 2>&1 | tail -5')
        self._write(workload.SHARED_FILE, *owners)
        return self._commit("Merge main")

    def _owners(self, commit: str) -> set[str]:
        return set(self._run(f"git show {commit}:{workload.SHARED_FILE} 2>&1").split())

    def _write(self, name: str, *lines: str) -> None:
        assert self._turn.write(name, "".join(f"{line}\n" for line in sorted(lines)))

    def _commit(self, subject: str) -> str:
        message = f"\"$(cat <<'EOF'\n{subject}\n\nIt's checked with `{workload.CHECKS}`.\nEOF\n)\""
        self._run(f'cd "$REPO" && git add -A && git commit --allow-empty -m {message} && git status --short')
        return f"Committed: {subject}."

    def _run(self, command: str) -> str:
        ran = self._turn.run(command)
        assert ran and not ran.status, (command, ran)
        return ran.output


def main() -> None:
    folder, day = Path(sys.argv[1]), workload.tasks(*map(int, sys.argv[2:4]))
    os.environ.update(pair.split("=", 1) for pair in sys.argv[4:])
    log = folder / "ran.jsonl"
    Agent(lambda turn: Work(turn, day, log).play(), name="day", sessions_dir=folder / "conversations").serve()


if __name__ == "__main__":
    main()
