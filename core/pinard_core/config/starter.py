"""The first vignes.yaml for a repository."""

import json
import re
from pathlib import Path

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

_TEMPLATE = """\
# `pinard check` validates this file. Secrets go in .env beside it, never here.

# agent: claude-code    # by default, the first supported agent that is installed
# max_workers: 8        # agents at once; further spawns queue
{host}
vignes:
  {name}:
    path: {path}
{repo}\
    # With no `repo`, approved work is merged into this branch, on this machine.
    default_branch: {branch}
    # This must pass on the merged result before anyone is asked to approve. Failures go back to the agent.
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
_REPO = """\
    # For merge requests and issues on GitLab, uncomment `repo` and `gitlab_host`, and put
    # PINARD_GITLAB_TOKEN in .env.
    # repo: {repo}
"""
_ON_GITLAB = re.compile(
    r"(?:\w+://)?(?:[^/]*@)?(?P<host>[\w.-]*gitlab[\w.-]*)(?P<port>:\d+(?=/))?[:/]"
    r"(?P<repo>[\w.-]+(?:/[\w.-]+?)+?)(?:\.git)?/?"
)


def guess_tests(repository: Path) -> str:
    for name, sign, command in _TEST_COMMANDS:
        files = (file for file in repository.glob(name) if file.is_file())
        if any(re.search(sign, file.read_text("utf-8-sig", "replace"), re.MULTILINE) for file in files):
            return command
    return ""


def starter(name: str, path: str, branch: str, tests: str, origin: str = "") -> str:
    host = repo = ""
    if found := _ON_GITLAB.fullmatch(origin):
        # A port in an SSH address is not the web server's.
        port = (found["port"] or "") if origin.startswith("http") else ""
        scheme = "http://" if origin.startswith("http:") else ""
        host = f"# gitlab_host: {scheme}{found['host']}{port}\n"
        repo = _REPO.format(repo=found["repo"])
    section = f"    tests:\n      command: {_scalar(tests)}" if tests else "    # tests: {command: make test}"
    return _TEMPLATE.format(
        name=_scalar(name), path=_scalar(path), branch=_scalar(branch), tests=section, host=host, repo=repo
    )


def empty_starter(**settings: str) -> str:
    lines = "".join(f"{key}: {_scalar(value)}\n" for key, value in settings.items() if value)
    return f"{_TEMPLATE.splitlines()[0]}\n\n{lines}vignes:\n"


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"[\w./][\w./ -]*(?<! )", text) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)
