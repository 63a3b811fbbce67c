"""What `pinard doctor` says about popups."""

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.model.health import Finding
from pinard_notifiers.desktop import here
from pinard_notifiers.desktop.component import has_desktop
from pinard_notifiers.desktop.screen import NoDesktop

_SUBJECT = "Popups"


async def examine(vignoble: Vignoble) -> list[Finding]:
    if not has_desktop(vignoble.env):
        return [Finding(subject=_SUBJECT, verdict="ok", text="Off: there is no desktop here.")]
    if vignoble.config_file.exists() and not last_good.load(vignoble).config.desktop:
        return [Finding(subject=_SUBJECT, verdict="ok", text="Off: vignes.yaml has `desktop: false`.")]
    try:
        async with here.open_screen() as screen:
            if screen.room.buttons:
                text = f"Shown by {screen.name}. {screen.advice}".strip()
                return [Finding(subject=_SUBJECT, verdict="ok", text=text)]
            text = f"Shown by {screen.name}, with no buttons."
            fix = (
                screen.advice
                or "Use a notification service that has actions, or answer with `pinard decide`."
            )
            return [Finding(subject=_SUBJECT, verdict="warning", text=text, fix=fix)]
    except NoDesktop as error:
        return [Finding(subject=_SUBJECT, verdict="failed", text=error.cause, fix=error.fix)]
