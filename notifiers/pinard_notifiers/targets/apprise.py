"""Mail, ntfy, Teams, PagerDuty and whatever else Apprise reaches."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

from pinard_core.config.section import Section
from pinard_core.model.errors import ConfigError, Unavailable
from pinard_core.model.notifications import Alert
from pinard_core.plugins.protocols.notifier import NotifierContext
from pinard_notifiers.targets.posting import body, heading, lines, unpinged

_TYPES = {"urgent": "failure", "action": "warning", "warning": "warning", "info": "info"}


class AppriseOptions(Section):
    url_env: str = "APPRISE_URL"


class AppriseNotifier:
    options: ClassVar[type[Section]] = AppriseOptions

    def __init__(self, context: NotifierContext[AppriseOptions]) -> None:
        self._variable = context.options.url_env
        self._url = context.secret(self._variable)
        # Apprise blocks. With a thread of its own, a service that hangs takes none from the others.
        self._thread = ThreadPoolExecutor(1)

    async def send(self, alert: Alert) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._send, alert)

    def _send(self, alert: Alert) -> None:
        import apprise

        # Its lines can quote parts of the address.
        logging.getLogger("apprise").propagate = False
        services = apprise.Apprise()
        # With several, a retry for one would repeat the alert to the others.
        if not services.add(self._url) or len(services) != 1:
            raise ConfigError(
                f"{self._variable} must be one Apprise address, such as ntfys://HOST/TOPIC. "
                "Give each service a notifier of its own."
            )
        result = services.notify(
            title=unpinged(heading(alert)),
            body=unpinged(lines(body(alert), alert.url)),
            notify_type=_TYPES[alert.priority],
            body_format="text",
            log_level=logging.WARNING,
        )
        if not result:
            said = " ".join(entry.message for entry in result.logs())
            raise Unavailable(f"Apprise could not send it. {said}")
