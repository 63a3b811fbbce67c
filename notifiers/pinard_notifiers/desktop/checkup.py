"""What `pinard doctor` says about popups."""

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.model.health import Finding, failed, ok, warning
from pinard_notifiers.desktop import here
from pinard_notifiers.desktop.component import has_desktop
from pinard_notifiers.desktop.screen import NoDesktop

_SUBJECT = "Popups"
_BUTTONS = "Use a notification service that has actions, or answer with `pinard decide`."


async def examine(vignoble: Vignoble) -> list[Finding]:
    if not has_desktop(vignoble.env):
        return [ok(_SUBJECT, "Off: there is no desktop here.")]
    if vignoble.config_file.exists() and not last_good.load(vignoble).config.desktop:
        return [ok(_SUBJECT, "Off: vignes.yaml has `desktop: false`.")]
    try:
        async with here.open_screen() as screen:
            if screen.room.buttons:
                return [ok(_SUBJECT, f"Shown by {screen.name}. {screen.advice}".strip())]
            return [warning(_SUBJECT, f"Shown by {screen.name}, with no buttons.", screen.advice or _BUTTONS)]
    except NoDesktop as error:
        return [failed(_SUBJECT, error.cause, error.fix)]
