"""`notifiers` in vignes.yaml: one-way targets, and what each is told."""

from typing import Annotated

from pydantic import BeforeValidator

from pinard_core.config.section import Section, Texts
from pinard_core.model.notifications import Alert, Priority

Priorities = Annotated[
    tuple[Priority, ...], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)
]


class NotifierSettings(Section):
    """Any other key is the plugin's own, and is checked against the plugin's model."""

    model_config = Section.model_config | {"extra": "allow"}

    # Empty: the plugin that the notifier is named after.
    plugin: str = ""
    # An empty filter lets everything through.
    priorities: Priorities = ()
    vignes: Texts = ()
    events: Texts = ()

    def wants(self, alert: Alert) -> bool:
        filters = ((self.priorities, alert.priority), (self.vignes, alert.vigne), (self.events, alert.event))
        return all(not allowed or value in allowed for allowed, value in filters)
