"""`plugins` and `notifiers` in vignes.yaml."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from pinard_core.config.section import ONE_OR_MORE, Section, Texts
from pinard_core.model.cards import Priority
from pinard_core.model.notifications import Alert

Slot = Literal["agent", "runtime", "workspace", "scm", "tracker", "notifier", "terminal"]


class PluginSettings(Section):
    """One entry of `plugins`. Any other key is the plugin's own, and is checked against its model."""

    model_config = Section.model_config | {"extra": "allow"}

    # A Python file or a package's folder. With none, an installed package has the plugin.
    path: Path | None = None
    # What the plugin at `path` offers, so that this is known without importing it.
    slot: Annotated[tuple[Slot, ...], ONE_OR_MORE] = ()
    # For each call. With none, the slot's own limit.
    timeout_seconds: float | None = Field(default=None, gt=0)

    def located(self, root: Path) -> Self:
        return self.but(path=root / os.path.expanduser(self.path)) if self.path else self  # noqa: PTH111


Plugins = Mapping[str, PluginSettings]


class NotifierSettings(Section):
    """One of `notifiers`. Any other key is the plugin's own, and is checked against its model."""

    model_config = Section.model_config | {"extra": "allow"}

    # Empty: the plugin that the notifier is named after.
    plugin: str = ""
    # An empty filter lets everything through.
    priorities: Annotated[tuple[Priority, ...], ONE_OR_MORE] = ()
    vignes: Texts = ()
    events: Texts = ()

    def wants(self, alert: Alert) -> bool:
        filters = ((self.priorities, alert.priority), (self.vignes, alert.vigne), (self.events, alert.event))
        return all(not allowed or value in allowed for allowed, value in filters)
