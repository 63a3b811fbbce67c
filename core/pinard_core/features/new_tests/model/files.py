"""Sorts the files of a change into tests, what may only serve to set them up, and the rest."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from pinard_core.features.merges.model.flags import DEPENDENCIES, TEST_FILES
from pinard_core.model.approvals import matching

# Nothing but tests and their data goes by these names.
_CERTAIN = (
    *("/test", "/tests", "src/test", "__tests__", "conftest.py", "*_test.go"),
    *("testdata", "__fixtures__", "__mocks__", "__snapshots__", "*.snap"),
)
# Source goes by these too: `ab_test.py`, `api.spec.yaml`, or a parser's `spec/`.
_LIKELY = (*TEST_FILES, "test.*", "tests.*", "*.tests", "specs", "e2e")
# A shell script declares nothing, so only its name can tell.
_SCRIPTS = (".sh", ".bats")
_SET_UP = (
    *DEPENDENCIES,
    *("pytest.ini", "tox.ini", "jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*"),
    *("setupTests.*", ".mocharc*", ".rspec", "phpunit.xml*", "fixtures"),
)
_PROSE = (".md", ".rst", ".adoc")

# For `git grep -E`: a line that declares a test, or a script's own assertion.
DECLARATION = (
    r"^[[:space:]]*((async )?def test|func Test|(public )?function test|@Test|#\[([a-z_]+::)?test"
    r"|\[(Fact|Theory|Test)|TEST(_[A-Z]+)?\(|assert\.[a-zA-Z]+\("
    r"|(await )?(RSpec\.|Deno\.)?(describe|it|test)(\.[a-zA-Z]+)*(\(| +['\"]))|(^|; *)assert[ (]"
)


class Split(NamedTuple):
    # With their fixtures and snapshots, and those that were deleted.
    tests: tuple[str, ...] = ()
    # Dependencies and test runners' settings. Either the tests or the code may be what needs them.
    set_up: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    prose: tuple[str, ...] = ()


def places_to_search(paths: Iterable[str]) -> list[str]:
    """The files and folders among or above those paths whose contents tell whether they are tests."""
    return sorted({place for path in paths if not matching(_CERTAIN, [path]) for place in _likely(path)})


def split(paths: Sequence[str], declaring: Iterable[str]) -> Split:
    """Sort the paths. `declaring` are the files in the `places_to_search` that have a `DECLARATION`."""
    holding = {place for path in declaring for place in _likely(path)}
    kinds: dict[str, list[str]] = {kind: [] for kind in Split._fields}
    for path in paths:
        kinds[_kind(path, holding)].append(path)
    return Split(*map(tuple, kinds.values()))


def _kind(path: str, holding: Collection[str]) -> str:
    if matching(_CERTAIN, [path]) or any(p in holding or p.endswith(_SCRIPTS) for p in _likely(path)):
        return "tests"
    if matching(_SET_UP, [path]):
        return "set_up"
    return "prose" if path.endswith(_PROSE) else "code"


def _likely(path: str) -> Iterator[str]:
    """The path and the folders above it, each if its own name suggests tests."""
    file = PurePosixPath(path)
    return (str(place) for place in (file, *file.parents[:-1]) if matching(_LIKELY, [place.name]))
