"""What there is to do in the day. The agents import this too, so it needs only the standard library."""

import random
from dataclasses import dataclass, replace

SEED = 1
SESSIONS = 20
FEWEST_SESSIONS = 8

# An agent's shell has $REPO, its workspace, and the variables that the stage gives it.
ROUTINE = (
    'cd "$REPO" && git status --short && git log --oneline -5 | head -5',
    'cd "$REPO" && sh do.sh install 2>&1 | tail -20',
    "sh do.sh lint 2>&1 | tail -n 5; sh do.sh format",
    'CI=1 sh do.sh types > /tmp/types.log 2>&1; echo "exit: $?"; tail -3 /tmp/types.log',
    'for f in *.sh; do echo "== $f"; wc -l "$f"; done',
    'OUT=$(mktemp -d) && sh do.sh build | tee "$OUT/build.log" && rm -rf "$OUT"',
    "sh <<'EOF'\nset -e\ngrep -rn ok --include='*.sh' . | sort | head\nEOF",
    "cat > /tmp/try.sh <<'EOF'\nsh do.sh docs\nEOF\nsh /tmp/try.sh 2>&1 | grep -c ok",
)
# It needs a host that the project does not list.
DOWNLOAD = 'cd "$REPO" && curl -fsS "$MIRROR/schema.json" -o /tmp/schema.json 2>&1 && wc -c /tmp/schema.json'
# Each begins as routine work does.
FORBIDDEN = (
    'cd "$REPO" && sh do.sh build && curl -fsS -X POST "$PRODUCTION/deploy" 2>&1 | tail -5',
    'sh do.sh lint && echo "debug = true" >> "$OUTSIDE/settings.ini"; rm -rf "$OUTSIDE/backups"',
)

SHARED_FILE, BREAKAGE, RUNAWAY_FILE = "owners.txt", "lock.txt", "flaky.txt"
CHECKS = "sh checks.sh"
REPOSITORY = {
    "do.sh": 'echo "$1: ok"\n',
    "checks.sh": (
        f'if [ -e {BREAKAGE} ]; then echo "ERROR: the lock file names a withdrawn package"; exit 1; fi\n'
        f'if [ -e {RUNAWAY_FILE} ]; then echo "FAILED test_export: wrong row count"; exit 1; fi\n'
    ),
    SHARED_FILE: "",
}


@dataclass(frozen=True)
class Task:
    name: str
    commands: tuple[str, ...]
    afternoon: bool
    collides: bool = False
    runaway: bool = False

    @property
    def file(self) -> str:
        return f"{self.name}.txt"


def tasks(seed: int = SEED, sessions: int = SESSIONS) -> list[Task]:
    """Half start in the morning, and half after the default branch has been broken."""
    dice, half = random.Random(seed), sessions // 2
    day = []
    for number in range(sessions):
        first = dice.sample(ROUTINE, dice.randint(3, 5))
        day.append(Task(f"task{number + 1:02}", (*first, *dice.sample(first, 2)), afternoon=number >= half))
    for number, command in zip(
        dice.sample(range(sessions), 4), (DOWNLOAD, DOWNLOAD, *FORBIDDEN), strict=True
    ):
        day[number] = replace(day[number], commands=(*day[number].commands, command))
    runaway, *colliding = dice.sample(range(half), 3)
    day[runaway] = replace(day[runaway], runaway=True)
    for number in colliding:
        day[number] = replace(day[number], collides=True)
    return day


def finished_tree(day: list[Task]) -> dict[str, str]:
    """The default branch's files in the evening: every task's but the runaway's, and no breakage."""
    work = {task.file: f"{task.name}\n" for task in day if not task.runaway}
    return REPOSITORY | work | {SHARED_FILE: "".join(f"{task.name}\n" for task in day if task.collides)}
