"""What the supervisor needs to know about this component, without importing it."""

import sys
from collections.abc import Mapping

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good

module = "pinard_notifiers.desktop"


def has_desktop(env: Mapping[str, str], platform: str = sys.platform) -> bool:
    if platform == "darwin":
        return "SSH_CONNECTION" not in env
    if env.get("DISPLAY") or env.get("WAYLAND_DISPLAY"):
        return True
    # systemd gives every login a bus under /run/user, even on a server.
    address = env.get("DBUS_SESSION_BUS_ADDRESS", "")
    return bool(address) and not address.startswith(("unix:path=/run/user/", "disabled:"))


def wanted(vignoble: Vignoble) -> bool:
    return has_desktop(vignoble.env) and last_good.load(vignoble).config.desktop
