"""Carrying out a plan about people or channels, in vignes.yaml."""

from collections.abc import Callable
from typing import Any

from ruamel.yaml.comments import CommentedMap

from pinard_core.config.document import Document
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import dotted
from pinard_core.config_files.editing import edit
from pinard_core.config_files.loader import Loaded, load, resolved
from pinard_core.features.people.model import Plan
from pinard_core.model.errors import ConfigError
from pinard_core.model.roles import Directory


def carry_out(vignoble: Vignoble, decide: Callable[[Directory], Plan]) -> tuple[Plan, Loaded]:
    """The plan is made from the file as it stands, which may be newer than the daemon's copy. This blocks."""
    plans: list[Plan] = []
    results: list[Loaded] = []

    def change(top: Any) -> None:
        plans.append(decide(load(vignoble).directory()))
        for key, value in plans[0].edits.items():
            # Also before a removal, for it refuses a section that an alias shares.
            dotted.put(top, key, _on_one_line(value) if isinstance(value, dict) else value)
            if value is None:
                _remove(top, key)

    def check(draft: Document) -> None:
        results.append(resolved(vignoble, draft))

    try:
        edit(vignoble, vignoble.config_file, change, check)
    except ConfigError as error:
        raise ConfigError(f"Nothing was changed.\n{error}") from None
    return plans[0], results[0]


def _on_one_line(fields: dict[str, str]) -> CommentedMap:
    section = CommentedMap(fields)
    section.fa.set_flow_style()
    return section


def _remove(top: Any, key: tuple[str, ...]) -> None:
    section = dotted.find(top, key[:-1])
    del section[next(name for name in section if str(name) == key[-1])]
