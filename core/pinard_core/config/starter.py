"""The first vignes.yaml for a repository."""

import json
import re
from pathlib import Path

from pinard_core.config.origin import Origin

# The first row whose file exists and matches wins, so a project's own entry point beats its language's.
_TEST_COMMANDS = (
    ("Makefile", r"^test\s*:", "make test"),
    ("justfile", r"^test\b.*:", "just test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("uv.lock", r'^name = "pytest"', "uv run pytest -q"),
    *(
        (name, "pytest", "pytest -q")
        for name in ("pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt")
    ),
    *((name, "", "pytest -q") for name in ("pytest.ini", "conftest.py", "tests/conftest.py")),
    ("package.json", r'"test"\s*:\s*"(?!echo)', "npm test"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn -q test"),
    ("mix.exs", "", "mix test"),
    (".rspec", "", "bundle exec rspec"),
    ("test_*.py", r"^(import|from) unittest\b", "python3 -m unittest"),
    ("tests/test_*.py", r"^(import|from) unittest\b", "python3 -m unittest discover -s tests"),
    *((name, "", "pytest -q") for name in ("test_*.py", "tests/test_*.py")),
)

HEADING = "# `pinard check` validates this file. Secrets go in .env beside it, never here."
_TEMPLATE = """\
# agent: claude-code    # by default, the first supported agent that is installed
# max_workers: 8        # agents at once; further spawns queue
{host}
vignes:
  {name}:
    path: {path}
{repo}\
    # With no `repo`, approved work is merged into this branch, on this machine.
    default_branch: {branch}
    # With no `repo`, this must pass on the merged result before anyone is asked to approve.
{tests}
    # permissions: auto-edit    # or ask, or auto
    # symlinks: [.venv]         # untracked paths that each workspace shares with the repository
    # post_create: [npm ci]     # run in each new workspace
    # agent_rules_file: AGENTS.md

# Only those listed can use chat. `pinard setup` adds the first. Roles: viewer, operator, approver, admin.
# people:
#   your-name: {{role: admin, slack: U012AB3CD}}

# Where sessions that did not start in Slack appear.
# chat:
#   slack: {{channel: C012AB3CD}}
"""


def guess_tests(repository: Path) -> str:
    for name, sign, command in _TEST_COMMANDS:
        files = (file for file in repository.glob(name) if file.is_file())
        if any(re.search(sign, file.read_text("utf-8-sig", "replace"), re.MULTILINE) for file in files):
            return command
    return ""


def starter(name: str, path: str, branch: str, tests: str, origin: Origin | None = None) -> str:
    host = repo = ""
    if origin and origin.scm:
        host = _lines(origin.host_setting)
        repo = _lines({"repo": origin.repo, "scm": origin.scm}, indent="    ")
    section = f"    tests:\n      command: {_scalar(tests)}" if tests else "    # tests: {command: make test}"
    return f"{HEADING}\n\n" + _TEMPLATE.format(
        name=_scalar(name), path=_scalar(path), branch=_scalar(branch), tests=section, host=host, repo=repo
    )


def empty_starter(**settings: str) -> str:
    return f"{HEADING}\n\n{_lines(settings)}vignes:\n"


def _lines(settings: dict[str, str], indent: str = "") -> str:
    return "".join(f"{indent}{key}: {_scalar(value)}\n" for key, value in settings.items() if value)


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"[\w./][\w./ -]*(?<! )", text) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)
