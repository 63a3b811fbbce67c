"""Where a vigne's issues are kept."""

from typing import NamedTuple

from pinard_core.config.schema import Config, Vigne


class Tracked(NamedTuple):
    tracker: str
    project: str
    # The forge does not keep these issues itself, so no merge request can close one.
    apart: bool

    @property
    def key(self) -> str:
        """The same for vignes that share their issues. GitLab's has no prefix in saved state."""
        return self.project if self.tracker == "gitlab" else f"{self.tracker}:{self.project}"


def tracked(vigne: Vigne) -> Tracked:
    tracker, project = vigne.tracker or vigne.scm, vigne.tracker_project or vigne.repo
    return Tracked(tracker, project, (tracker, project.lower()) != (vigne.scm, vigne.repo.lower()))


def for_tracker(config: Config, name: str) -> Config:
    """A copy with the tracker's project as the vigne's `repo`, the one key that a forge's tracker reads."""
    vigne = config.vigne(name)
    seen = vigne.model_copy(update={"repo": tracked(vigne).project})
    return config.model_copy(update={"vignes": config.vignes | {name: seen}})
