"""Where a Python project lists what its tests need: tox, extras, groups, requirements files and CI."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pinard_core.app.projects.project import CI_FILES, Project, strings, table

_FOR_TESTS = r"(?:unit[-_]?)?test(?:s|ing)?"
_FOR_DEVELOPERS = r"dev(?:elop(?:ment)?)?"
# A name, with extras, versions or markers. Not a path, a URL or one of tox's substitutions.
_REQUIREMENT = re.compile(r"[A-Za-z][\w.-]*(\[[\w., -]+\])?\s*([<>=!~;][^{}]*)?")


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
