"""Whether a set-up that ran on one commit still holds for another. No I/O."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

_MANIFESTS = (
    *(
        "*.lock",
        "*.lockb",
        "*.lockfile",
        "*-lock.*",
        "*.lock.*",
        ".tool-versions",
        ".*-version",
        "*mise.toml",
    ),
    *("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "uv.toml", "poetry.toml", "pylock*"),
    *("*requirements*", "constraints*.txt", "environment*.y*ml", "pixi.toml"),
    *("package.json", "npm-shrinkwrap.json", "pnpm-workspace.yaml", ".npmrc", ".yarnrc*", ".nvmrc"),
    *("deno.json*", ".pnpmfile.*", "*.patch", "*.prisma"),
    *(
        "Cargo.toml",
        "rust-toolchain*",
        "go.mod",
        "go.sum",
        "go.work*",
        "Gemfile",
        "*.gemspec",
        "composer.json",
    ),
    *("pom.xml", "*.gradle", "*.gradle.kts", "gradle*.properties", "*.versions.toml", "*.csproj", "mix.exs"),
    *("Makefile", "GNUmakefile", "*.mk", "CMakeLists.txt", "[Jj]ustfile", "Taskfile.y*ml", "*.nix"),
)
_BUILDING = re.compile(r"\b(build|compile|generate|codegen|make|cmake|tsc|mvnw? .*\b(install|package))\b")
# `pip install .` copies the sources, where `pip install -e .` points at them.
_COPYING = re.compile(r"--no-editable|\bpip3? install\b[^;&|]*(?<!-e)(?<!--editable) ['\"]?\.(?![\w.])")
# What an install leaves that holds nothing of the project's own sources.
INSTALLED = (
    *(
        ".venv",
        "venv",
        "node_modules",
        ".yarn",
        ".pnp.*",
        ".pnpm-store",
        "vendor",
        ".bundle",
        ".gradle",
        ".husky",
    ),
    *("*.egg-info", ".eggs", "__pycache__", "*.pyc", "_version.py", ".env", ".env.*"),
)


def builds_sources(commands: Sequence[str], made: Iterable[str], read: Iterable[str]) -> bool:
    """Whether a set-up may depend on every source file. It added `made` to the checkout, and opened `read`.

    What it makes after reading a source counts as built, since checks on a stale build test the wrong code.
    """
    if any(_BUILDING.search(command) or _COPYING.search(command) for command in commands):
        return True
    known = (*INSTALLED, *_MANIFESTS)
    installs = all(any(_matches(part, known) for part in PurePosixPath(path).parts) for path in made)
    sources = (path for path in read if not PurePosixPath(path).name.startswith(".git"))
    return not (installs or all(is_read_by_set_up(path, commands) for path in sources))


def is_read_by_set_up(path: str, commands: Sequence[str]) -> bool:
    """A lock file, a manifest, or a file that a command names."""
    file = PurePosixPath(path)
    named = re.compile(rf"(?<![\w.-]){re.escape(file.name)}(?![\w.-])")
    listed = _matches(file.name, _MANIFESTS) or "requirements" in file.parent.parts
    return bool(commands) and (listed or any(map(named.search, commands)))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
