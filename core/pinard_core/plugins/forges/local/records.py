"""What the local forge keeps: a file for each merge request, and one for its latest test run."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import ValidationError

from pinard_core.model.errors import PinardError
from pinard_core.model.forge import Blocked, Checks, Pipeline, ReviewState
from pinard_core.model.record import Record
from pinard_core.system.files import write_through


class Numbered(Record):
    format: Literal[1] = 1
    number: int


class Candidate(Record):
    """What merging `head` into the target at `base` gives."""

    head: str
    base: str
    # "" if they conflict.
    tree: str


class Run(Numbered):
    count: int
    candidate: Candidate
    command: str
    checks: Checks = Checks.RUNNING
    log: str = ""
    blocked: Blocked = ""
    # A digest of the vigne's settings. A blocked run is tried again when they change.
    settings: str = ""
    # A person has let this head run unconfined.
    allowed: bool = False

    @property
    def pipeline(self) -> Pipeline:
        id = f"{self.number}-{self.count}"
        return Pipeline(id=id, checks=self.checks, blocked=self.blocked, name=self.command)


class Landing(Record):
    """A merge commit, saved before the target is moved from `base` to it."""

    base: str
    commit: str
    pipeline: Pipeline


class Request(Numbered):
    branch: str
    target: str
    head: str
    title: str = ""
    # The target's tip in the last snapshot that was given. A merge lands on no other.
    base: str = ""
    state: ReviewState = "open"
    landing: Landing | None = None


R = TypeVar("R", bound=Numbered)


class RecordFolder(Generic[R]):
    def __init__(self, folder: Path, kind: type[R]) -> None:
        self._folder = folder
        self._kind = kind

    def numbers(self) -> list[int]:
        return sorted(int(path.stem) for path in self._folder.glob("*.json") if path.stem.isdecimal())

    def get(self, number: int) -> R | None:
        path = self._folder / f"{number}.json"
        try:
            return self._kind.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise PinardError(f"{path} is damaged, or from a newer Pinard. Upgrade, or delete it.") from error

    def newest_first(self) -> Iterator[R]:
        """List the records but for damaged ones, which trouble only those who ask for them by number."""
        for number in reversed(self.numbers()):
            with contextlib.suppress(PinardError):
                if record := self.get(number):
                    yield record

    def put(self, record: R) -> R:
        write_through(self._folder / f"{record.number}.json", record.encode())
        return record
