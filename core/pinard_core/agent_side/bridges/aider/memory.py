"""What Aider knows of a conversation. Each turn starts from it, so forks and restarts need nothing else."""

import json
from dataclasses import asdict, dataclass, field

from pinard_core.agent_side.bridges.session import Session
from pinard_core.agent_side.bridges.wire import Json
from pinard_core.system.files import write_through

_NAME = "memory.json"


@dataclass
class Memory:
    messages: list[Json] = field(default_factory=list)
    # The files that are "in the chat": the only ones whose text the model sees.
    files: list[str] = field(default_factory=list)
    dollars: float = 0.0

    @classmethod
    def of(cls, session: Session) -> "Memory":
        file = session.folder / _NAME
        return cls(**json.loads(file.read_bytes())) if file.exists() else cls()

    def save(self, session: Session) -> None:
        write_through(session.folder / _NAME, json.dumps(asdict(self)).encode())
