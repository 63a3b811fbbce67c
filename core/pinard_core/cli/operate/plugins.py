"""`pinard plugins`."""

import contextlib
import os
import sys
from pathlib import Path

import click

from pinard_core.client.options import json_option, named_folder, vignoble_option
from pinard_core.client.output import remark, say, say_json, table
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.model.errors import ConfigError
from pinard_core.plugins.survey import Survey


@click.command()
@json_option
@vignoble_option
def plugins(vignoble: Path | None, as_json: bool) -> None:
    """List the plugins, and whether each can run here. It needs nothing running, and no vignoble."""
    # What a plugin prints must not spoil the list.
    with contextlib.redirect_stdout(sys.stderr):
        entries = _survey(named_folder(vignoble)).entries()
    if as_json:
        say_json([entry.model_dump() for entry in entries])
        return
    rows = [
        (
            it.slot,
            it.name,
            "yes" if it.available else "no",
            it.source,
            f"{it.reason or it.description} {it.warning}",
        )
        for it in entries
    ]
    say(table([("SLOT", "NAME", "AVAILABLE", "FROM", ""), *rows]))


def _survey(named: Path | None) -> Survey:
    config = Config(vignes={})
    try:
        vignoble = Vignoble.find(named)
    except ConfigError:
        if named:
            raise
        return Survey(config, os.environ, Path.cwd())
    try:
        config = config if vignoble.joined else load(vignoble)
    except ConfigError as mistake:
        remark(f"{mistake}\nUntil that is mended, the list leaves out what vignes.yaml adds.")
    return Survey(config, vignoble.env, vignoble.root)
