"""This machine's desktop."""

import contextlib
import sys
from pathlib import Path

from pinard_notifiers.desktop import macos
from pinard_notifiers.desktop.screen import Screen


def prepare_loop() -> None:
    if sys.platform == "darwin":
        macos.prepare_loop()


def open_screen(ledger: Path | None = None) -> contextlib.AbstractAsyncContextManager[Screen]:
    """Open the desktop, or raise NoDesktop. With a ledger, it closes the popups that an earlier run left."""
    if sys.platform == "darwin":
        return macos.open_screen(ledger)
    from pinard_notifiers.desktop import linux

    return linux.open_screen(ledger)
