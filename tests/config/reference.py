"""Makes the tables of docs/configuration.md from the schema's keys, defaults and attribute docstrings."""

import ast
import inspect
import re
from itertools import pairwise

from pinard_core.config import schema
from pinard_core.model.chats import chats
from tests.support.paths import CHECKOUT

PAGE = CHECKOUT / "docs/configuration.md"
TABLE = re.compile(r"<!-- From schema\.(\w+) -->\n\n(?:\|.*\n)+")


def _docstrings(name):
    """By key, the text under it in that class."""
    classes = (node for node in ast.parse(inspect.getsource(schema)).body if isinstance(node, ast.ClassDef))
    return {
        key.target.id: " ".join(below.value.value.split())
        for key, below in pairwise(next(node for node in classes if node.name == name).body)
        if isinstance(key, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def _default(field):
    if field.is_required():
        return "required"
    if isinstance(field.default, bool | int | float):
        return f"`{field.default}`".lower()
    return f"`{field.default}`" if field.default and isinstance(field.default, str) else ""


def _table(name):
    section, texts = getattr(schema, name), _docstrings(name)
    if section is schema.PersonSettings:
        texts |= {key: f"Their user id in {chat.title}." for key, chat in chats().items()}
    shared = schema.Shared.model_fields if section in (schema.Config, schema.Vigne) else {}
    own = {key: field for key, field in section.model_fields.items() if key not in shared}
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in sorted(own.items(), key=lambda item: (not item[1].is_required(), item[0])):
        assert key in texts, f"Say what `{key}` means, in a docstring under it in schema.{name}"
        meaning, _, default = texts[key].removesuffix(".").partition(". Default: ")
        rows.append(f"| `{key}` | {default or _default(field)} | {meaning} |")
    return f"<!-- From schema.{name} -->\n\n" + "\n".join(rows) + "\n"


def afresh():
    """The page, with each table made anew."""
    return TABLE.sub(lambda found: _table(found[1]), PAGE.read_text())
