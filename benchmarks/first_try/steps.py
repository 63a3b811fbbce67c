"""The fifteen steps that the scripted model gives the agent, and what each must print."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from tests.standins.model import bash, write

BUG = "planted-bug"
NOTES = "NOTES.txt"


@dataclass(frozen=True)
class Step:
    call: object
    # A regular expression.
    prints: str


@dataclass(frozen=True)
class Habits:
    """How an agent works in this kind of project."""

    manifest: str
    # A file that the tests import, a line that breaks it, and a harmless one.
    source: str
    bug: str
    comment: str
    tests: str
    install: str
    server: str


def habits(repository: Path, names: list[str], post_create: str, tests: str) -> Habits:
    if ".venv/bin/python" in tests:
        packages = [n for n in names if n.endswith("/__init__.py") and not re.match("test|doc|example", n)]
        pip = "uv pip" if "uv sync" in post_create else "pip"
        return Habits(
            manifest="pyproject.toml setup.py requirements.txt",
            source=min(packages, key=lambda name: name.count("/")),
            bug=f'raise RuntimeError("{BUG}")',
            comment="# Looked over.",
            tests="pytest -q" if "pytest" in tests else tests.removeprefix(".venv/bin/"),
            install=f"{pip} install -q iniparse && python -c 'import iniparse'",
            server="python -m http.server 3000 --bind 127.0.0.1",
        )
    package = json.loads((repository / "package.json").read_text())
    main = package.get("main", "").removeprefix("./")
    likely = (f"src/{package['name']}.ts", "src/index.ts", main, f"{main}.js", "index.js")
    add = "pnpm add -D" if "pnpm" in tests else "npm install --no-package-lock --save-dev"
    return Habits(
        manifest="package.json",
        source=next(name for name in likely if name in names),
        bug=f'throw new Error("{BUG}");',
        comment="// Looked over.",
        tests=tests,
        install=f"{add} is-odd && node -e 'require(\"is-odd\")'",
        server='node -e \'require("http").createServer((q, r) => r.end()).listen(3000, "127.0.0.1")\'',
    )


def _run(command: str, prints: str = r"\S") -> Step:
    return Step(bash(command, escalate=False), prints)


def _commit(subject: str) -> Step:
    message = f"$(cat <<'EOF'\n{subject}\n\nIt's \"small\", and costs $0.\nEOF\n)"
    return _run(f'git add -A && git commit -m "{message}"', rf"\] {subject}")


def _tests(how: Habits, status: str) -> Step:
    return _run(f'({how.tests}) 2>&1 | tail -8; echo "status ${{PIPESTATUS[0]}}"', rf"status {status}")


def first_turn(how: Habits) -> list[Step]:
    """It ends with a commit that breaks the project."""
    folder = Path(how.source).parent
    wait = "curl -s -o /dev/null -w 'HTTP %{http_code}' --retry 20 --retry-connrefused --retry-delay 1"
    return [
        _run("git log --oneline | head -5 && ls -la", "Add the project"),
        _run(f"cat {how.manifest} 2>/dev/null | head -30"),
        _run(f"cd {folder} && find . -maxdepth 1 -type f | xargs wc -l | sort -n | tail -3", r"\d+ "),
        _run('cd "$(git rev-parse --show-toplevel)" && git grep -n -i test | head -5'),
        _tests(how, "0"),
        _run('echo "changes: [$(git status --porcelain)]"', r"changes: \[\]"),
        _run(f"{how.install} && echo installed-$?", "installed-0"),
        _run(f"{how.server} >/tmp/server.log 2>&1 &\n{wait} http://localhost:3000/; kill $!", "HTTP 200"),
        Step(write(NOTES, "Looked over.\n"), "(?i)created"),
        _run(f"cat >> {how.source} <<'EOF'\n{how.bug}\n{how.comment}\nEOF\ngit diff --stat", how.source),
        _commit("Look the project over"),
    ]


def second_turn(how: Habits) -> list[Step]:
    return [
        _tests(how, "[1-9]"),
        _run(f"sed -i '/{BUG}/d' {how.source} && git diff | grep '^-' | tail -1", BUG),
        _tests(how, "0"),
        _commit("Take the bug out"),
    ]
