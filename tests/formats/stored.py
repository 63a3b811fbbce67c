"""Every kind of stored record, and its examples in `<format>/<kind>/`.

An example is never edited: it stands for files that people have. After adding a table or a kind, or raising
FORMAT, run `python -m tests.formats.stored`. It writes `filled.json`, with every field set, wherever that is
missing. Each `real.json`, and `backup.tar.gz`, came from a running vignoble.
"""

import enum
import types
import typing
from datetime import date, timedelta
from pathlib import Path

from pydantic import BaseModel

from pinard_bot.outbound import chat_state
from pinard_bot.web.inbox import Read
from pinard_core.app.backup.archive import Manifest
from pinard_core.bus import sign_in
from pinard_core.bus.server.settings import Settings
from pinard_core.client.records import TABLES
from pinard_core.host import local, rewinding
from pinard_core.model.record import FORMAT
from pinard_core.plugins.forges.local.records import Request, Run
from pinard_core.store.audit_log import Head
from pinard_core.store.disk import Entry
from pinard_core.worker.acp.transcript import Line
from pinard_core.worker.session.journal import Memory
from pinard_notifiers.feed import Cursor
from tests.support.records import NOW

HERE = Path(__file__).parent
KINDS = {
    **TABLES,
    **{f"note-{kind.table}": kind for kind in chat_state.Note.__subclasses__()},
    "note-notifier": Cursor,
    "note-sign-in": sign_in.Pass,
    "note-read": Read,
    "pending": Entry,
    "audit-head": Head,
    "worker": local.Launched,
    "worker-journal": Memory,
    "worker-transcript": Line,
    "worker-rewind": rewinding.Plan,
    "forge-request": Request,
    "forge-run": Run,
    "bus-settings": Settings,
    "backup-manifest": Manifest,
}
_PLAIN = {
    bool: True,
    int: 3,
    float: 1.5,
    type(NOW): NOW,
    date: NOW.date(),
    timedelta: timedelta(hours=1),
    Path: Path("/srv/example"),
}
# By field, for text that must fit a pattern.
_PATTERNED = {"key": "U" + "A" * 55, "id": "0123456789abcdef" * 2}


def _example(kind, name):
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType, typing.Annotated):
        return _example(inner[0], name)
    if origin is typing.Literal:
        return inner[-1]
    if origin is dict:
        return {_example(inner[0], "name"): _example(inner[1], name)}
    if origin:
        return [_example(each, name) for each in inner if each is not ...]
    if isinstance(kind, type) and issubclass(kind, enum.Enum):
        return list(kind)[-1]
    if isinstance(kind, type) and (issubclass(kind, BaseModel) or typing.get_type_hints(kind)):
        names = kind.model_fields if issubclass(kind, BaseModel) else typing.get_type_hints(kind)
        hints = typing.get_type_hints(kind)
        return {field: FORMAT if field == "format" else _example(hints[field], field) for field in names}
    return _PLAIN.get(kind, _PATTERNED.get(name, f"example-{name}"))


if __name__ == "__main__":
    for name, kind in KINDS.items():
        if not (file := HERE / str(FORMAT) / name / "filled.json").exists():
            data = kind.model_validate(_example(kind, name)).encode()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            print(file.relative_to(HERE))
