import json

import pytest

from pinard_core.app.projects.detection import TOOLS, detect
from pinard_core.app.projects.project import Candidate, Project
from pinard_core.app.projects.trial import source_files

PIP = ".venv/bin/python -m pip install"
PYTEST = ".venv/bin/python -m pytest -q"
PACKAGE = {"pyproject.toml": '[project]\nname = "shop"\n', "tests/test_a.py": "import pytest"}


def project(files, without=()):
    return Project(frozenset(files), files, frozenset(TOOLS) - set(without))


def package(scripts=None, **more):
    return {"package.json": json.dumps({"scripts": scripts or {"test": "vitest run"}, **more})}


@pytest.mark.parametrize(
    ("files", "post_create", "tests"),
    [
        (PACKAGE | {"uv.lock": ""}, ["uv sync --frozen"], PYTEST),
        (
            PACKAGE
            | {"poetry.lock": "", "pyproject.toml": '[tool.poetry.group.test.dependencies]\npytest = "^8"'},
            ["POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction --with test"],
            PYTEST,
        ),
        (
            PACKAGE,
            ["uv venv --seed --allow-existing .venv", "uv pip install --python .venv pytest -e ."],
            PYTEST,
        ),
        (package() | {"package-lock.json": ""}, ["npm ci"], "npm test"),
        (package(), ["npm install --no-save"], "npm test"),
        (package() | {"yarn.lock": ""}, ["yarn install --frozen-lockfile"], "yarn test"),
        (package(packageManager="yarn@4.1.0") | {"yarn.lock": ""}, ["yarn install --immutable"], "yarn test"),
        (package({"test": "jest --watch", "test:ci": "jest"}), ["npm install --no-save"], "npm run test:ci"),
        ({"Cargo.toml": "[workspace]", "Cargo.lock": ""}, ["cargo fetch --locked"], "cargo test --workspace"),
        ({"go.mod": "", "a/a_test.go": ""}, ["go mod download"], "go test ./..."),
        ({"pom.xml": ""}, [], "mvn --batch-mode test"),
        ({"build.gradle.kts": "", "gradlew": ""}, [], "sh ./gradlew --no-daemon test"),
        ({"Makefile": "check: all\n"}, [], "make check"),
        ({"manage.py": "", "shop/tests.py": ""}, ["uv venv --seed --allow-existing .venv"], "manage.py test"),
    ],
)
def test_each_tool_is_known_by_its_files(files, post_create, tests):
    first = detect(project(files))[0]
    assert list(first.post_create) == post_create
    assert first.tests[0].endswith(tests)


def test_a_pnpm_workspace_gets_the_right_tool():
    files = {"package.json": "{}", "pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "a/a.test.ts": ""}
    assert detect(project(files))[0] == Candidate(
        ("pnpm install --frozen-lockfile",), ("pnpm --recursive test",)
    )

    bare = project(files | package(packageManager="pnpm@9.1.0+sha512.abc"), without=["pnpm"])
    own_copy = "npm install --global --prefix .venv pnpm@9.1.0"
    assert detect(bare)[0] == Candidate((own_copy, "pnpm install --frozen-lockfile"), ("pnpm test",))
    assert "`pnpm` is not installed" in bare.notes[0]


@pytest.mark.parametrize(
    ("files", "installs"),
    [
        (
            {
                "tox.ini": "[testenv]\nextras = fast\ndeps =\n  -r{toxinidir}/r/t.txt\n  mock>=4 # why\n"
                "  old: six\n  !pypy: numpy\n  {[base]deps}\n",
                "r/t.txt": "",
            },
            ["-r r/t.txt", "'mock>=4' numpy pytest -e '.[fast]'"],
        ),
        (
            {"pyproject.toml": '[project]\n[dependency-groups]\ndev = ["tox"]\ntests = ["pytest"]'},
            ["'pip>=25.1'", "--group tests pytest -e ."],
        ),
        ({"pyproject.toml": "[project.optional-dependencies]\nTesting = []"}, ["pytest -e '.[Testing]'"]),
        ({"setup.py": "setup(extras_require={'test': ['mock']})"}, ["pytest -e '.[test]'"]),
        (
            {".github/workflows/a.yml": "run: pip install -r ci.txt pytest-mock\nrun: pytest", "ci.txt": ""},
            ["-r ci.txt", "pytest-mock pytest -e ."],
        ),
        ({"requirements-dev.txt": ""}, ["-r requirements-dev.txt", "pytest -e ."]),
        ({"pytest.ini": "[pytest]\naddopts = --cov=shop"}, ["pytest pytest-cov -e ."]),
    ],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_with_no_uv_pip_installs_what_the_tests_need(files, installs, saved):
    files = {name: saved(text) for name, text in (PACKAGE | files).items()}
    first = detect(project(files, without=["uv"]))[0]
    assert first.post_create == ("python3 -m venv .venv", *(f"{PIP} {words}" for words in installs))


def test_a_missing_tool_and_a_broken_file_are_named():
    found = project({"go.mod": "", "package.json": "{,}", "uv.lock": ""} | PACKAGE, without=["go", "uv"])
    assert detect(found)[0].post_create[0] == "python3 -m venv .venv"
    assert sorted(note.split()[0] for note in found.notes) == ["`go`", "`uv`", "package.json"]


def test_the_main_language_leads_and_make_comes_last():
    files = PACKAGE | package() | {"Makefile": "test:\n\ttox"}
    assert detect(project(files))[0].tests == (PYTEST, "make test")
    assert detect(project(files | {"a.ts": "", "b.ts": ""}))[0].tests == ("npm test", "make test")


@pytest.mark.parametrize(
    "files",
    [
        package({"test": 'echo "Error: no test specified" && exit 1'}),
        {"package.json": '{"scripts": ["test"]}'},
        {"Makefile": "build:\ntest := 1"},
        {"pyproject.toml": "project = 1\ntool = []"},
    ],
)
def test_no_test_command_is_made_up(files):
    assert not any(candidate.tests for candidate in detect(project(files)))


def test_only_source_is_spoiled():
    others = ["tests/a.py", "setup.py", "a/conftest.py", "a.test.ts", "vite.config.ts", "a_test.go", "a.md"]
    assert source_files(["src/contest.py", "lib/latest.js", *others]) == ["src/contest.py", "lib/latest.js"]
