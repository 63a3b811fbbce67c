"""Reading `parcelles/<name>/parcelle.yaml`. A parcelle needs no file, and is named by its folder."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator

from pinard_core.config.document import Document
from pinard_core.config.section import ONE_OR_MORE, Section, key_for_each_chat
from pinard_core.config.validation import validated
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError
from pinard_core.model.names import check_branch, check_name, pick
from pinard_core.model.parcelles import Profile, require_active

_FILE = "parcelle.yaml"

Number = Annotated[int, BeforeValidator(lambda one: one.removeprefix("#") if isinstance(one, str) else one)]


@key_for_each_chat("")
class Channels(Section):
    """The id of the parcelle's channel on each platform, under its name."""


class Parcelle(Section):
    # The vigne whose issues are listed. Empty: any.
    project: str = ""
    status: Literal["active", "archived"] = "active"
    target_branch: str = ""
    issues: Annotated[tuple[Number, ...], ONE_OR_MORE] = ()
    channels: Channels = Channels()
    # For people to read.
    name: Any = None
    created: Any = None
    description: Any = None
    spec: Any = None
    epic: Any = None

    @property
    def profile(self) -> Profile:
        return Profile(
            archived=self.status == "archived",
            target=self.target_branch,
            project=self.project,
            channels={platform: channel for platform, channel in self.channels if channel},
        )


class Parcelles(NamedTuple):
    found: dict[str, Parcelle]
    # By parcelle: what is wrong with its file.
    mistakes: dict[str, str]

    @property
    def archived(self) -> set[str]:
        return {name for name, parcelle in self.found.items() if parcelle.status == "archived"}

    def profiles(self, before: Mapping[str, Profile] | None = None) -> dict[str, Profile]:
        """A broken file keeps the channels that it had `before`, so that no spawn there goes astray."""
        last = before or {}
        broken = {name: last.get(name, Profile()).but(mistake=text) for name, text in self.mistakes.items()}
        return {name: parcelle.profile for name, parcelle in self.found.items()} | broken

    def listing(self, vigne: str, issue: int) -> str:
        """The first active parcelle that lists the issue, or ""."""
        for name, parcelle in self.found.items():
            ours = parcelle.project.lower() in ("", vigne.lower())
            if ours and parcelle.status == "active" and issue in parcelle.issues:
                return name
        return ""


def path_of(vignoble: Vignoble, name: str) -> Path:
    return vignoble.root / "parcelles" / name / _FILE


def load(vignoble: Vignoble, vignes: Collection[str]) -> Parcelles:
    """A broken file costs only its own parcelle."""
    parcelles = Parcelles({}, {})
    for path in sorted(vignoble.root.glob(f"parcelles/*/{_FILE}")):
        try:
            parcelles.found[path.parent.name] = checked(Document(path), vignes)
        except ConfigError as error:
            parcelles.mistakes[path.parent.name] = str(error)
    return parcelles


def spelt(vignoble: Vignoble, name: str) -> str:
    """The name as its folder has it: in another letter case, it would miss its file."""
    alike = [path.parent.name for path in vignoble.root.glob(f"parcelles/*/{_FILE}")]
    alike = [folder for folder in alike if folder.lower() == name.lower()]
    return check_name("parcelle", name if name in alike else min(alike, default=name))


def target_of(vignoble: Vignoble, name: str) -> str:
    """The branch for its new sessions, or "". Raises if it takes none: it is archived, or its file broken."""
    path = path_of(vignoble, name)
    parcelle = checked(Document(path)) if path.exists() else Parcelle()
    require_active(name, archived=parcelle.profile.archived)
    return parcelle.target_branch


def checked(document: Document, vignes: Collection[str] = ()) -> Parcelle:
    for key, branch in document.texts("target_branch"):
        with document.checking(key):
            check_branch(branch)
    parcelle = validated(document, Parcelle)
    # Misspelt, it would claim none of its issues, and their work would go to another branch.
    if vignes and parcelle.project and parcelle.issues and parcelle.status == "active":
        with document.checking(("project",)):
            pick("project", parcelle.project, vignes)
        document.raise_mistakes()
    return parcelle
