"""What `pinard doctor` says about popups, and the one that it shows with `--live`."""

import asyncio

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.model.health import Finding, failed, ok, warning
from pinard_core.system.service import finishes, first
from pinard_notifiers.desktop import here, popups
from pinard_notifiers.desktop.component import has_desktop
from pinard_notifiers.desktop.screen import NoDesktop

_SUBJECT = "Popups"
_BUTTONS = "Use a notification service that has actions, or answer with `pinard decide`."
_TEST = "A test from pinard doctor"
_SHOWN_SECONDS = 4


async def examine(vignoble: Vignoble) -> list[Finding]:
    if off := _why_off(vignoble):
        return [ok(_SUBJECT, off)]
    try:
        async with here.open_screen() as screen:
            found = [ok(_SUBJECT, f"Shown by {screen.name}. {screen.advice}".strip())]
            if not screen.room.buttons:
                fix = screen.advice or _BUTTONS
                found = [warning(_SUBJECT, f"Shown by {screen.name}, with no buttons.", fix)]
            if screen.if_unseen:
                await screen.show(popups.notice(_TEST, "Popups work."))
                text = "A test was sent, but this desktop does not say whether it showed it."
                found.append(warning(_SUBJECT, text, screen.if_unseen))
            return found
    except NoDesktop as error:
        return [failed(_SUBJECT, error.cause, error.fix)]


async def try_live(vignoble: Vignoble, stop: asyncio.Event) -> list[Finding]:
    """Show a popup like an ask's for a few seconds, and take it down."""
    if _why_off(vignoble):
        return []
    subject, answered = "Live popup", asyncio.Event()
    try:
        async with here.open_screen() as screen:
            if screen.if_unseen:
                # `examine` has sent one, and no more can be learnt.
                return []
            buttons = (popups.Choice("close", "Close"),)[: screen.room.buttons]
            popup = popups.Popup(_TEST, "It decides nothing, and goes by itself.", buttons)
            id = await screen.show(popup, lambda option, text: answered.set())
            await finishes(first(answered.wait(), stop.wait()), _SHOWN_SECONDS)
            await screen.clear(id)
    except NoDesktop as error:
        return [failed(subject, error.cause, error.fix)]
    how = "your click came back" if answered.is_set() else "it was taken down again"
    return [ok(subject, f"{screen.name} took a test popup, and {how}.")]


def _why_off(vignoble: Vignoble) -> str:
    if not has_desktop(vignoble.env):
        return "Off: there is no desktop here."
    if vignoble.config_file.exists() and not last_good.load(vignoble).config.desktop:
        return "Off: vignes.yaml has `desktop: false`."
    return ""
