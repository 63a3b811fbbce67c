"""Changing a parcelle's file. The daemon and the command line both do it here."""

from collections.abc import Collection, Iterable
from typing import Any

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import dotted, parcelles
from pinard_core.config_files.editing import edit
from pinard_core.features.parcelles.model import ChangeParcelle, decide
from pinard_core.model.parcelles import rows
from pinard_core.model.sessions import Session


def carry_out(
    vignoble: Vignoble, vignes: Collection[str], sessions: Iterable[Session], command: ChangeParcelle
) -> str:
    """Edit the parcelle's file, and return what to tell the person. This blocks."""
    wanted = decide(command, rows(parcelles.load(vignoble, vignes).profiles(), sessions), vignes)

    def change(top: Any) -> None:
        dotted.apply(top, wanted.keys)
        if top.get("channels") == {}:
            del top["channels"]
        # An emptied file would be saved as "{}".
        if not top:
            top["status"] = "active"

    if wanted.keys:
        path = parcelles.path_of(vignoble, wanted.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        edit(vignoble, path, change, lambda draft: parcelles.checked(draft, vignes))
    return wanted.text
