"""Carrying out a plan about people or channels, in vignes.yaml."""

from collections.abc import Callable
from typing import Any

from pinard_core.config.document import Document
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import dotted
from pinard_core.config_files.editing import edit
from pinard_core.config_files.loader import Loaded, load, resolved
from pinard_core.features.people.model import Plan
from pinard_core.model.errors import ConfigError
from pinard_core.model.roles import Directory


def carry_out(vignoble: Vignoble, decide: Callable[[Directory], Plan]) -> tuple[Plan, Loaded]:
    """Plan from the file as it stands, which may be newer than the daemon's copy, and edit it. It blocks."""
    plans: list[Plan] = []
    results: list[Loaded] = []

    def change(top: Any) -> None:
        plans.append(decide(load(vignoble).directory()))
        dotted.apply(top, plans[0].edits)

    def check(draft: Document) -> None:
        results.append(resolved(vignoble, draft))

    try:
        edit(vignoble, vignoble.config_file, change, check)
    except ConfigError as error:
        raise ConfigError(f"Nothing was changed.\n{error}") from None
    return plans[0], results[0]
