"""What in a change deserves a look before it merges. These are hints: none proves a change safe."""

import re
from collections.abc import Iterator, Mapping, Sequence

from pinard_core.model.approvals import matching
from pinard_core.model.forge import Flag
from pinard_core.model.text import clip, without_tokens
from pinard_core.model.workspaces.diffs import ChangedFile, Line

SECRET = "Likely secret"
UNREAD = "Could not look"

_PLACES_SHOWN = 5
_PLACES_KEPT = 50
_BY_PATH = {
    "CI": ".github/workflows .github/actions .gitea/workflows .forgejo/workflows *.gitlab-ci.yml .gitlab/ci "
    ".circleci .buildkite .woodpecker* .drone.yml .travis.yml Jenkinsfile* azure-pipelines*.yml "
    "bitbucket-pipelines.yml",
    "Dependencies": "requirements*.txt requirements*.in constraints*.txt pyproject.toml setup.py setup.cfg "
    "Pipfile *.lock *.lockb package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.mod go.sum "
    "Cargo.toml Gemfile *.gemspec composer.json pom.xml build.gradle* libs.versions.toml *.csproj mix.exs "
    "Package.swift pubspec.yaml .gitmodules",
    "Migrations": "migrations migration db/migrate alembic/versions db/changelog schema.sql schema.prisma",
}
DEPENDENCIES = tuple(_BY_PATH["Dependencies"].split())
_KEY_FILES = (".env", "id_rsa", "id_ecdsa", "id_ed25519", "*.p12", "*.pfx", "*.jks")
TEST_FILES = ("test_*", "*_test.*", "*.test.*", "*.spec.*", "*_spec.*", "test", "tests", "__tests__", "spec")
_TEST = re.compile(
    r"\s*(?:(?:async )?def test|func Test|(?:it|test)(?:\(\s*|\s+)['\"`]|@Test\b|#\[(?:\w+::)?test\]"
    r"|\[(?:Fact|Test)\])"
)
_SECRET = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[^`]*|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b|\bAIza[\w-]{35}"
    r"|\b[sr]k_live_\w{16,}|\beyJ[\w-]{10,}\.eyJ[\w.-]{20,}|://[^\s:/@]{1,64}:[^\s:/@${<]{8,200}@"
    # A value with both letters and digits: one without is more likely a name or a placeholder.
    r"|(?i:secret|token|passw(?:or)?d|api[_-]?key)\w{0,30}['\"]?\s{0,4}(?::=|[:=])\s{0,4}['\"]?"
    r"(?=[\w+/=!@#%-]{0,80}\d)(?=[\w+/=!@#%-]{0,80}[A-Za-z])[\w+/=!@#%-]{12,}+(?![(.\[])"
)
_HIDDEN = "[redacted]"


def masked(text: str) -> str:
    return _SECRET.sub(_HIDDEN, without_tokens(text))


def holds_secret(text: str) -> bool:
    """Whether the text seems to hold a secret, or the mark that the host puts in place of one."""
    return _HIDDEN in masked(text)


def paths_of(files: Sequence[ChangedFile]) -> list[str]:
    """Every path that changes. A file that was moved has also changed where it was."""
    return [path for file in files for path in (file.renamed_from, file.path) if path]


def flags(
    files: Sequence[ChangedFile], patches: Mapping[str, Sequence[Line]], protected: Sequence[str]
) -> tuple[Flag, ...]:
    paths = paths_of(files)
    found = {
        SECRET: list(_secrets(files, patches)),
        "Protected paths": matching(protected, paths),
        "Tests removed": [file.path for file in files if _loses_tests(file, patches.get(file.path, ()))],
        **{name: matching(patterns.split(), paths) for name, patterns in _BY_PATH.items()},
    }
    return tuple(flag(name, places) for name, places in found.items() if places)


def flag(name: str, places: Sequence[str]) -> Flag:
    shown = ", ".join(clip(masked(place), 120) for place in places[:_PLACES_SHOWN])
    more = len(places) - _PLACES_SHOWN
    kept = tuple(masked(place) for place in places[:_PLACES_KEPT])
    return Flag(name=name, where=f"{shown} and {more} more" if more > 0 else shown, places=kept)


def harmless(patches: Mapping[str, Sequence[Line]]) -> str:
    """The patches as one text for a card, or "" if any line, even a removed one, may hold a secret."""
    text = "\n".join(
        "\n".join([f"--- {path}", *(one.text for one in lines)]) for path, lines in patches.items()
    )
    return "" if holds_secret(text) or matching(_KEY_FILES, patches) else text


def _secrets(files: Sequence[ChangedFile], patches: Mapping[str, Sequence[Line]]) -> Iterator[str]:
    for file in files:
        added = (line for line in patches.get(file.path, ()) if line.text.startswith("+"))
        if number := next((line.new for line in added if holds_secret(line.text)), 0):
            yield f"{file.path}:{number}"
        elif file.kind != "removed" and matching(_KEY_FILES, [file.path]):
            yield file.path


def _loses_tests(file: ChangedFile, patch: Sequence[Line]) -> bool:
    was_test = matching(TEST_FILES, [file.renamed_from or file.path])
    if was_test and (file.kind == "removed" or not matching(TEST_FILES, [file.path])):
        return True
    marks = [line.text[0] for line in patch if _TEST.match(line.text, 1)]
    return marks.count("-") > marks.count("+")
