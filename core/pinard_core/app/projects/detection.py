"""From a project's files to the ways in which it might be set up and tested. No I/O."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from pinard_core.app.projects import node, python
from pinard_core.app.projects.project import CI_FILES, Candidate, Project

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
# The files whose text is needed, and the programs to look for.
READS = (*python.READS, *node.READS, "Cargo.toml", *_MAKEFILES, "justfile", *CI_FILES)
TOOLS = (
    *("uv", "poetry", "python3", "node", "npm", "pnpm", "yarn"),
    *("cargo", "go", "java", "mvn", "gradle", "mix", "bundle", "make", "just"),
)


def _cargo(project: Project) -> Iterator[Candidate]:
    if "Cargo.toml" in project.names and project.needs("cargo", "so Cargo.toml is left out"):
        tests = ("cargo test --workspace" if "workspace" in project.data("Cargo.toml") else "cargo test",)
        if "Cargo.lock" in project.names:
            yield Candidate(("cargo fetch --locked",), tests)
        yield Candidate(("cargo fetch",), tests)


def _go(project: Project) -> Iterator[Candidate]:
    if "go.mod" in project.names and project.needs("go", "so go.mod is left out"):
        yield Candidate(("go mod download",), ("go test ./...",) if project.matching("*_test.go") else ())


def _java(project: Project) -> Iterator[Candidate]:
    """Maven and Gradle fetch what they need as they test. A project's own wrapper comes first."""
    builds = (
        (("pom.xml",), "mvnw", "mvn", "--batch-mode test"),
        (("build.gradle*", "settings.gradle*"), "gradlew", "gradle", "--no-daemon test"),
    )
    for files, wrapper, tool, arguments in builds:
        if not (found := project.matching(*files)) or not project.needs("java", f"so {found[0]} is left out"):
            continue
        if wrapper in project.names:
            # A wrapper that was committed on Windows is not executable.
            yield Candidate((), (f"sh ./{wrapper} {arguments}",))
        if tool in project.tools or (wrapper not in project.names and project.needs(tool, "and is needed")):
            yield Candidate((), (f"{tool} {arguments}",))


def _elixir(project: Project) -> Iterator[Candidate]:
    if "mix.exs" in project.names and project.needs("mix", "so mix.exs is left out"):
        yield Candidate(("mix deps.get",), ("mix test",))


def _ruby(project: Project) -> Iterator[Candidate]:
    if ".rspec" in project.names and project.needs("bundle", "so .rspec is left out"):
        yield Candidate((), ("bundle exec rspec",))


@dataclass(frozen=True)
class Language:
    suffixes: tuple[str, ...]
    candidates: Callable[[Project], Iterator[Candidate]]


_LANGUAGES = (
    Language((".py",), python.candidates),
    Language((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue"), node.candidates),
    Language((".rs",), _cargo),
    Language((".go",), _go),
    Language((".java", ".kt", ".scala"), _java),
    Language((".ex",), _elixir),
    Language((".rb",), _ruby),
)
SOURCE_SUFFIXES = frozenset(
    {".c", ".cc", ".cpp", ".h", ".sh", *(suffix for language in _LANGUAGES for suffix in language.suffixes)}
)


def detect(project: Project) -> list[Candidate]:
    """The candidates, best first. Of the languages with tests, the one with the most files leads."""
    counts = Counter(PurePosixPath(name).suffix for name in project.names)
    languages = sorted(_LANGUAGES, key=lambda one: -sum(counts[suffix] for suffix in one.suffixes))
    found = [candidate for language in languages for candidate in language.candidates(project)]
    found = [candidate for candidate in found if candidate.tests] or found
    # Last, since these often only call tox or Docker.
    if targets := tuple(_targets(project)):
        found = [Candidate(one.post_create, one.tests + targets) for one in found or [Candidate()]]
    return list(dict.fromkeys(found))


def _targets(project: Project) -> Iterator[str]:
    makefile = project.text(*_MAKEFILES)
    target = next((one for one in ("test", "check") if re.search(rf"(?m)^{one}\s*:(?!=)", makefile)), "")
    if target and project.needs("make", "so the Makefile is left out"):
        yield f"make {target}"
    if re.search(r"(?m)^test\b.*:", project.text("justfile")) and project.needs("just", "and is needed"):
        yield "just test"
