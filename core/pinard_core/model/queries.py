"""Questions that the daemon answers live. Nothing is stored, so nothing waits for a daemon that is down."""

from typing import Any, ClassVar

from pinard_core.model.record import Record
from pinard_core.model.roles import Role, Speaker

QUERY_SECONDS = 30
QUERIES: dict[str, type["Query"]] = {}


class Query(Record):
    verb: ClassVar[str]
    role: ClassVar[Role] = Role.VIEWER

    speaker: Speaker

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "verb" in vars(cls):
            QUERIES[cls.verb] = cls
