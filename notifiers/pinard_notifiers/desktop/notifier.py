"""The `desktop` notifier: news as plain popups, on the machine that runs the notifiers."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pinard_core.config.section import Section
from pinard_core.model.asks import kinds
from pinard_core.model.errors import Unavailable
from pinard_core.model.notifications import Alert
from pinard_core.plugins.protocols.notifier import NotifierContext
from pinard_notifiers.desktop import here, popups
from pinard_notifiers.desktop.component import has_desktop
from pinard_notifiers.desktop.screen import NoDesktop


class DesktopNotifier:
    options: ClassVar[type[Section]] = Section

    def __init__(self, context: NotifierContext[Any]) -> None:
        pass

    @staticmethod
    def check(env: Mapping[str, str]) -> None:
        if not has_desktop(env):
            raise Unavailable("This machine has no desktop. For a laptop's popups, see `pinard desktop`.")

    async def send(self, alert: Alert) -> None:
        if alert.event in kinds():
            # An ask has a popup of its own, with buttons.
            return
        text = "\n".join(filter(None, (alert.session or alert.vigne, alert.text)))
        try:
            async with here.open_screen() as screen:
                await screen.show(popups.notice(alert.title, text))
        except NoDesktop as error:
            # Someone may yet log in.
            raise Unavailable(str(error)) from error
