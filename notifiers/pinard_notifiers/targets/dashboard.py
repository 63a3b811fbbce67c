"""The dashboard's list of notifications. It is kept on the bus, so no dashboard need be running."""

from typing import Any, ClassVar

from pinard_core.bus.credentials import connect
from pinard_core.config.section import Section
from pinard_core.model.commands import LOCAL
from pinard_core.model.errors import ConfigError
from pinard_core.model.notifications import Alert
from pinard_core.plugins.protocols.notifier import NotifierContext


class DashboardNotifier:
    options: ClassVar[type[Section]] = Section

    def __init__(self, context: NotifierContext[Any]) -> None:
        if not context.vignoble:
            raise ConfigError("The dashboard notifier works only inside a vignoble.")
        self._vignoble = context.vignoble

    async def send(self, alert: Alert) -> None:
        async with connect(self._vignoble, LOCAL) as bus:
            await bus.list_alert(alert)
