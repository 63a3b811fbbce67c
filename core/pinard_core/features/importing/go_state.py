"""Reading the Go tool's three state files. They are never written."""

from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import AwareDatetime, BaseModel, NonNegativeInt, PositiveInt, RootModel

from pinard_core.config.document import Document
from pinard_core.config.section import Section
from pinard_core.config.validation import validated
from pinard_core.config.vignoble import Vignoble

M = TypeVar("M", bound=BaseModel)

_FILES = ("mr-watcher.yaml", "issue-watcher.yaml", "scheduler-runs.yaml")


class _Written(Section):
    # A program wrote these, and its fields differ from one release to the next.
    model_config = Section.model_config | {"extra": "ignore"}


class Watched(_Written):
    project: str = ""
    repo: str = ""
    parcelle: str = ""
    # 0 while its worker has opened none.
    mr: NonNegativeInt = 0
    state: str = ""
    last_note_id: NonNegativeInt = 0
    last_pipeline_id: NonNegativeInt = 0
    pipeline_fail_count: NonNegativeInt = 0


class Seen(_Written):
    status: str = ""


class _MergeRequests(_Written):
    watched: dict[str, Watched] = {}


class _Issues(_Written):
    seen: dict[str, dict[PositiveInt, Seen] | None] = {}


class GoState(NamedTuple):
    watched: dict[str, Watched]
    # By vigne, then by number.
    issues: dict[str, dict[int, Seen]]
    # By the schedule's name.
    last_runs: dict[str, AwareDatetime | None]


def exists(vignoble: Vignoble) -> bool:
    return any((vignoble.state / name).exists() for name in _FILES)


def read(vignoble: Vignoble) -> GoState:
    merge_requests, issues, runs = (vignoble.state / name for name in _FILES)
    return GoState(
        _read(merge_requests, _MergeRequests).watched,
        {vigne: seen for vigne, seen in _read(issues, _Issues).seen.items() if seen},
        _read(runs, RootModel[dict[str, AwareDatetime | None]]).root,
    )


def _read(path: Path, schema: type[M]) -> M:
    document = Document(path) if path.exists() else None
    return validated(document, schema) if document and document.data else schema.model_validate({})
