"""Set-up and test commands for a Python project. Its environment is always the workspace's `.venv`.

What its tests need is looked for in tox, extras, groups, requirements files and CI.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pinard_core.app.projects.project import CI_FILES, Candidate, Project, strings, table

_FOR_TESTS = r"(?:unit[-_]?)?test(?:s|ing)?"
_FOR_DEVELOPERS = r"dev(?:elop(?:ment)?)?"
# A name, with extras, versions or markers. Not a path, a URL or one of tox's substitutions.
_REQUIREMENT = re.compile(r"[A-Za-z][\w.-]*(\[[\w., -]+\])?\s*([<>=!~;][^{}]*)?")


_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "tox.toml", "pytest.ini")
_TEST_FILES = ("test_*.py", "*/test_*.py", "*_test.py")
# pytest does not find these by itself.
_OTHER_TEST_FILES = ("tests.py", "test.py", "tests/tests.py", "tests/test.py")
READS = (*_SETTINGS, "setup.py", "*requirements*.txt", "test*.py")

_PYTHON = ".venv/bin/python"
# A setting that stops pytest unless its plugin is there.
_PLUGINS = {r"--cov\b": "pytest-cov", r"\basyncio_mode\b": "pytest-asyncio", r"--timeout\b": "pytest-timeout"}


@dataclass(frozen=True)
class Needs:
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()


def needs_of_tests(project: Project) -> list[Needs]:
    """Each list that the project has, the most exact first. The last asks for nothing."""
    found = (
        _from_tox(project),
        _named(project, _FOR_TESTS),
        _from_ci(project),
        _named(project, _FOR_DEVELOPERS),
    )
    return [*dict.fromkeys(needs for needs in found if needs != Needs()), Needs()]


def poetry_groups(project: Project) -> dict[str, list[str]]:
    """The names in each of Poetry's own groups. Its versions are in a syntax that pip cannot read."""
    poetry = project.data("pyproject.toml", "tool", "poetry")
    groups = {name: table(group, "dependencies") for name, group in table(poetry, "group").items()}
    groups["dev"] = table(poetry, "dev-dependencies") | groups.get("dev", {})
    return {name: list(packages) for name, packages in groups.items() if packages}


def _from_tox(project: Project) -> Needs:
    """tox itself is not run: it would build and install a copy of the package for every check."""
    env = (
        project.data("tox.ini", "testenv")
        or project.data("tox.toml", "env_run_base")
        or project.data("pyproject.toml", "tool", "tox", "env_run_base")
        or project.data("setup.cfg", "testenv")
    )
    lines = [re.sub(r"\{tox_?(inidir|root)\}/", "", line) for line in _unconditional(env.get("deps"))]
    return Needs(
        extras=_names(env.get("extras")),
        groups=_names(env.get("dependency_groups")),
        files=_files_in(project, "\n".join(lines)),
        packages=_requirements(lines),
    )


def _unconditional(value: object) -> Iterator[str]:
    """The lines of a tox setting that hold for a plain run: `a: x` does not, and `!a: x` does."""
    for line in strings(value):
        if not (conditional := re.fullmatch(r"([\w!{},.-]+):\s+(.*)", line)):
            yield line
        elif re.fullmatch(rf"![\w.]+(-![\w.]+)*|{_FOR_TESTS}", conditional[1]):
            yield conditional[2]


def _names(value: object) -> tuple[str, ...]:
    words = (word.strip() for line in _unconditional(value) for word in line.split(","))
    return tuple(word for word in words if re.fullmatch(r"\w[\w.-]*", word))


def _named(project: Project, pattern: str) -> Needs:
    def fitting(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if re.fullmatch(pattern, name, re.IGNORECASE))

    own_groups = poetry_groups(project)
    hatch = project.data("pyproject.toml", "tool", "hatch", "envs")
    lists: list[Any] = [own_groups[name] for name in fitting(own_groups)]
    for name in hatch:
        if fitting([{"hatch-test": "test", "default": "dev"}.get(name, name)]):
            lists += [table(hatch[name]).get(key) for key in ("dependencies", "extra-dependencies")]
    if fitting(["dev"]):
        lists.append(project.data("pyproject.toml", "tool", "uv").get("dev-dependencies"))
    file = rf"(requirements[-_/.]{pattern}|{pattern}[-_/]requirements)\.txt"
    return Needs(
        extras=fitting(_extras(project)),
        groups=fitting(project.data("pyproject.toml", "dependency-groups")),
        files=tuple(name for name in project.matching("*.txt") if re.fullmatch(file, name)),
        packages=_requirements(line for one in lists for line in strings(one)),
    )


def _extras(project: Project) -> list[str]:
    # setup.py is a program, so only its likely keys can be seen.
    _, _, after = project.text("setup.py").lower().partition("extras")
    return [
        *project.data("pyproject.toml", "project", "optional-dependencies"),
        *project.data("setup.cfg", "options.extras_require"),
        *dict.fromkeys(re.findall(r"""["']([\w-]+)["']\s*:""", after)),
    ]


def _from_ci(project: Project) -> Needs:
    """What is installed by the CI files that run tests."""
    texts = [text for name in project.matching(*CI_FILES) if "pytest" in (text := project.text(name))]
    lines = "\n".join(re.findall(r"(?:pip3? install|uv sync)\b.*", "\n".join(texts)))
    extras = ",".join(re.findall(r"(?:\.\[|--extra[ =])([\w,-]+)", lines)).split(",")
    groups = re.findall(r"--group[ =]([\w-]+)", lines)
    plugins = re.findall(r"(?<=\s)pytest-[\w-]+", lines)
    return Needs(
        extras=tuple(name for name in dict.fromkeys(_extras(project)) if name in extras),
        groups=tuple(name for name in project.data("pyproject.toml", "dependency-groups") if name in groups),
        files=_files_in(project, lines),
        packages=tuple(dict.fromkeys(plugins)),
    )


def _files_in(project: Project, text: str) -> tuple[str, ...]:
    named = re.findall(r"(?<!\S)(?:-r|--requirement)[ =]*(?:\./)?(\S+)", text)
    return tuple(dict.fromkeys(name for name in named if name in project.names))


def _requirements(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(line for line in lines if _REQUIREMENT.fullmatch(line)))


def candidates(project: Project) -> Iterator[Candidate]:
    tests = _test_commands(project)
    if not (tests or _is_package(project) or project.names & {"requirements.txt", "uv.lock", "poetry.lock"}):
        return
    lists = needs_of_tests(project)
    unlocked = "so pip sets this project up, without the versions in {}"
    if "uv.lock" in project.names and project.needs("uv", unlocked.format("uv.lock")):
        wanted = [*_flags("--extra", lists[0].extras), *_flags("--group", lists[0].groups)]
        # Unlike --locked, this works where the lock file names another index than the user's own.
        yield Candidate((shlex.join(["uv", "sync", "--frozen", *wanted]),), tests)
    if "poetry.lock" in project.names and project.needs("poetry", unlocked.format("poetry.lock")):
        groups = [name for name in (*poetry_groups(project), *lists[0].groups) if name.startswith("test")]
        wanted = [*_flags("--extras", lists[0].extras), *_flags("--with", tuple(dict.fromkeys(groups)))]
        install = shlex.join(["poetry", "install", "--no-interaction", *wanted])
        yield Candidate((f"POETRY_VIRTUALENVS_IN_PROJECT=true {install}",), tests)
    if "uv" in project.tools or project.needs("python3", "so this Python project cannot be set up"):
        for needs in lists:
            yield Candidate(tuple(_install(project, needs, tests, _is_package(project))), tests)
        if _is_package(project):
            # An application often has a `[project]` table, and nothing that can be built.
            yield Candidate(tuple(_install(project, lists[0], tests, as_package=False)), tests)


def _install(project: Project, needs: Needs, tests: tuple[str, ...], as_package: bool) -> Iterator[str]:
    if "uv" in project.tools:
        # With pip, for the agent. Without --python, UV_PYTHON would send the packages elsewhere.
        yield "uv venv --seed --allow-existing .venv"
        pip = "uv pip install --python .venv"
    else:
        yield "python3 -m venv .venv"
        pip = f"{_PYTHON} -m pip install"
        if needs.groups:
            yield f"{pip} 'pip>=25.1'"
    files = dict.fromkeys([*project.matching("requirements.txt"), *needs.files])
    if files:
        # On their own, since one file with hashes makes pip want them for everything.
        yield f"{pip} {shlex.join(_flags('-r', tuple(files)))}"
    packages = [*needs.packages, *(_runner(project) if any("pytest" in one for one in tests[:1]) else ())]
    if as_package:
        # Last and editable, so that no published copy of the project stands in for the workspace's.
        packages += ["-e", f".[{','.join(needs.extras)}]" if needs.extras else "."]
    else:
        packages += strings(project.data("pyproject.toml", "project").get("dependencies"))
        extras = project.data("pyproject.toml", "project", "optional-dependencies")
        packages += [line for name in needs.extras for line in strings(extras.get(name))]
    if words := [*_flags("--group", needs.groups), *dict.fromkeys(packages)]:
        yield f"{pip} {shlex.join(words)}"


def _runner(project: Project) -> list[str]:
    settings = "\n".join(
        f"{key} {value}" for table in _pytest_settings(project) for key, value in table.items()
    )
    return ["pytest", *(plugin for sign, plugin in _PLUGINS.items() if re.search(sign, settings))]


def _pytest_settings(project: Project) -> list[dict[str, object]]:
    return [
        project.data("pyproject.toml", "tool", "pytest", "ini_options"),
        project.data("pyproject.toml", "tool", "pytest"),
        project.data("pytest.ini", "pytest"),
        project.data("tox.ini", "pytest"),
        project.data("setup.cfg", "tool:pytest"),
    ]


def _is_package(project: Project) -> bool:
    described = project.data("pyproject.toml").keys() & {"project", "build-system"}
    return bool(described) or "setup.py" in project.names


def _test_commands(project: Project) -> tuple[str, ...]:
    usual, others = project.matching(*_TEST_FILES), project.matching(*_OTHER_TEST_FILES)
    uses_pytest = "pytest" in project.text(*READS, *CI_FILES) or project.matching(
        "*conftest.py", "pytest.ini"
    )
    if "manage.py" in project.names and not uses_pytest:
        return (f"{_PYTHON} manage.py test",)
    if not (usual or others or any(_pytest_settings(project))):
        return ()
    folders = [name for name in ("tests", "test") if project.matching(f"{name}/*.py")]
    if not uses_pytest and "unittest" in project.text("test*.py"):
        inside = (f"{_PYTHON} -m unittest discover -s {name}" for name in folders)
        return (f"{_PYTHON} -m unittest", *inside)
    pytest = f"{_PYTHON} -m pytest -q"
    if others and not usual:
        return (f"{pytest} {shlex.join(others)}",)
    # Examples and benchmarks elsewhere in the tree often need more than the tests do.
    strays = any(not name.startswith(("tests/", "test/")) for name in usual)
    return (pytest, *(f"{pytest} {name}" for name in folders if strays))


def _flags(flag: str, values: tuple[str, ...]) -> list[str]:
    return [word for value in values for word in (flag, value)]
