"""Who the command line is on the bus: an admin on the vignoble's own machine."""

import getpass
import os
import secrets

from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin

ORIGIN = Origin(surface="cli")


def speaker() -> Speaker:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        # A container's user often has no name.
        user = f"uid-{os.getuid()}"
    return Speaker(surface=ORIGIN.surface, user=user)


def new_id() -> str:
    return secrets.token_hex(16)
