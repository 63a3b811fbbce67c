"""`pinard backup`."""

import asyncio
import logging
from pathlib import Path

import click

from pinard_core.app.backup import restoring, taking
from pinard_core.bus.credentials import outside_url
from pinard_core.client.options import named_folder, vignoble_option
from pinard_core.client.output import remark, say
from pinard_core.config import agent_mark
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError, UsageError
from pinard_core.store import disk


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--with-secrets", is_flag=True, help="Also save .env and the bus's keys, unencrypted.")
@click.option("--restore", is_flag=True, help="Restore from FILE into this folder, or that of --vignoble.")
@click.option("--keep-config", is_flag=True, help="With --restore: keep the configuration that is there.")
@vignoble_option
def backup(file: Path, with_secrets: bool, restore: bool, keep_config: bool, vignoble: Path | None) -> None:
    """Save configuration, records, messages and sessions' work to FILE. Pinard may be running."""
    file, named = file.expanduser().absolute(), named_folder(vignoble)
    if with_secrets if restore else keep_config:
        raise UsageError("--keep-config goes with --restore, and --with-secrets without it.")
    # It would say that a damaged record is left out, whereas a backup carries it.
    disk.log.setLevel(logging.CRITICAL)
    if restore:
        target = Vignoble((named or Path.cwd()).expanduser().resolve())
        agent_mark.refuse(target.mark)
        _restore(file, target, keep_config)
    else:
        _take(file, Vignoble.find(named), with_secrets)


def _take(file: Path, vignoble: Vignoble, secrets: bool) -> None:
    if vignoble.joined:
        raise vignoble.needs_the_server("`pinard backup`")
    manifest, notes = asyncio.run(taking.take(vignoble, file, secrets=secrets))
    say(f"Saved {vignoble.name} to {file} ({file.stat().st_size / 1e6:.1f} MB).")
    for note in notes:
        remark(note)
    if secrets:
        remark("It holds .env and the bus's keys, unencrypted.")
    else:
        remark("It leaves out .env and the bus's keys. --with-secrets adds them.")
    if outside_url(vignoble):
        remark("It leaves out the bus, which is not Pinard's own. Back that server up too.")
    if manifest.left_out:
        raise PinardError("\n".join(("The backup is whole but for this:", *manifest.left_out)))


def _restore(file: Path, vignoble: Vignoble, keep_config: bool) -> None:
    if not file.is_file():
        raise UsageError(f"There is no file {file}.")
    manifest, notes = asyncio.run(restoring.restore(file, vignoble, keep_config=keep_config))
    say(f"Restored {vignoble.name} to {vignoble.root}, as of {manifest.taken_at:%Y-%m-%d %H:%M} UTC.")
    for note in (*notes, *(f"The backup lacked this. {what}" for what in manifest.left_out)):
        remark(note)
    if not manifest.secrets:
        remark("The backup has no secrets: put .env back, and enrol any laptops and hosts again.")
    say("Make sure that the old one is stopped, then run `pinard up`.")
