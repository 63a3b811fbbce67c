"""What each version of nats-server can be trusted with, and how to get a newer one."""

import re
from typing import NamedTuple

from pinard_core.model.errors import ConfigError

INSTALL = "Run `scripts/install-nats` in Pinard's clone, or `brew install nats-server`"


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    @classmethod
    def read(cls, text: str) -> "Version":
        """The first version in a text. With none, it is older than any."""
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
        return cls(*map(int, found.groups())) if found else cls(0, 0, 0)

    def __str__(self) -> str:
        return ".".join(map(str, self))

    @property
    def can_sync(self) -> bool:
        """Whether it knows `sync_interval`, with which an older server refuses to start."""
        return self >= (2, 10, 0)


def check_for_listen(version: Version, fix: str = INSTALL) -> None:
    """Refuse a server that one websocket frame can crash, before its sender has signed in."""
    if version < (2, 11, 14) or (2, 12, 0) <= version < (2, 12, 5):
        raise ConfigError(
            f"Anyone who reaches `listen` could crash nats-server {version} (GHSA-pq2q-rcw4-3hr6). "
            f"Versions 2.11.14 and 2.12.5 mend that. {fix}."
        )


def check_outside(version: Version, *, listens: bool) -> None:
    """Refuse a server of someone else's that cannot keep Pinard's promises, however it is set up."""
    if not version.can_sync:
        raise ConfigError(
            f"The server in PINARD_NATS_URL is nats-server {version}, which loses acknowledged messages "
            "in a power cut. Upgrade it to 2.10 or later, and set `sync_interval: always` under `jetstream`."
        )
    if listens:
        check_for_listen(version, "Upgrade that server, or close its websocket port and take `listen` out")
