"""Reading `parcelles/<name>/parcelle.yaml`. A parcelle needs no file, and is named by its folder."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator

from pinard_core.config.document import Document
from pinard_core.config.section import Section
from pinard_core.config.validation import validated
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, UsageError
from pinard_core.model.names import check_branch, pick

_FILE = "parcelle.yaml"

Number = Annotated[int, BeforeValidator(lambda one: one.removeprefix("#") if isinstance(one, str) else one)]
Numbers = Annotated[tuple[Number, ...], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]


class Parcelle(Section):
    # The vigne whose issues are listed. Empty: any.
    project: str = ""
    status: Literal["active", "archived"] = "active"
    target_branch: str = ""
    issues: Numbers = ()
    # For people to read.
    name: Any = None
    created: Any = None
    description: Any = None
    spec: Any = None
    epic: Any = None


class Parcelles(NamedTuple):
    found: dict[str, Parcelle]
    # By parcelle: what is wrong with its file.
    mistakes: dict[str, str]

    def listing(self, vigne: str, issue: int) -> str:
        """The first active parcelle that lists the issue, or ""."""
        for name, parcelle in self.found.items():
            ours = parcelle.project.lower() in ("", vigne.lower())
            if ours and parcelle.status == "active" and issue in parcelle.issues:
                return name
        return ""


def load(vignoble: Vignoble, vignes: Collection[str]) -> Parcelles:
    """A broken file costs only its own parcelle."""
    parcelles = Parcelles({}, {})
    for path in sorted(vignoble.root.glob(f"parcelles/*/{_FILE}")):
        try:
            parcelles.found[path.parent.name] = _read(path, vignes)
        except ConfigError as error:
            parcelles.mistakes[path.parent.name] = str(error)
    return parcelles


def target_of(vignoble: Vignoble, name: str) -> str:
    """The parcelle's own target branch, or "". Raises if its file is broken, rather than guess."""
    path = vignoble.root / "parcelles" / name / _FILE
    return _read(path).target_branch if path.exists() else ""


def _read(path: Path, vignes: Collection[str] = ()) -> Parcelle:
    document = Document(path)
    for key, branch in document.texts("target_branch"):
        try:
            check_branch(branch)
        except UsageError as error:
            document.refuse(key, str(error))
    parcelle = validated(document, Parcelle)
    # Misspelt, it would claim none of its issues, and their work would go to another branch.
    if vignes and parcelle.project and parcelle.issues and parcelle.status == "active":
        try:
            pick("project", parcelle.project, vignes)
        except UsageError as error:
            document.refuse(("project",), str(error))
            document.raise_mistakes()
    return parcelle
