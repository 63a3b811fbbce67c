"""`pinard gc`."""

import asyncio
from pathlib import Path

import click

from pinard_core.bus.connection import NobodyThere
from pinard_core.bus.credentials import DAEMON, connect
from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import say, say_json
from pinard_core.client.records import saved_records
from pinard_core.config.fleet import kept_for
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.features.gc.model import COLLECT_SECONDS, Collect, Collected, unattended
from pinard_core.host.gc import Cleanup
from pinard_core.model.errors import Unavailable
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural
from pinard_core.system.local_user import speaker

_KEPT_SHOWN = 20


class Report(Collected):
    dry_run: bool
    folders: list[Path]
    logs: list[Path]
    checkpoints: list[str]
    ignored_files: list[Path]
    refs: list[str]
    prepared: list[Path]


@click.command()
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@click.option(
    "--discard-work", is_flag=True, help="Also remove old sessions' saved work and unread messages."
)
@click.option("--automatic", is_flag=True, hidden=True)
@json_option
@with_vignoble
def gc(vignoble: Vignoble, dry_run: bool, discard_work: bool, automatic: bool, as_json: bool) -> None:
    """Remove messages, logs, checkpoints, saved ignored files and ended sessions past their `retention`."""
    report = asyncio.run(_collect(vignoble, dry_run, discard_work, automatic))
    if automatic:
        if what := _counted(report):
            say(f"Removed {what}.")
    elif as_json:
        say_json(report.model_dump(mode="json"))
    else:
        say(_in_words(report))


async def _collect(vignoble: Vignoble, dry_run: bool, discard_work: bool, automatic: bool) -> Report:
    config, now = load(vignoble), utc_now()
    retention = unattended(config.retention) if automatic else config.retention
    before = {what: now - kept_for(age) for what, age in retention}
    here = Cleanup(vignoble, config.vignes, dry_run=dry_run)
    ended = saved_records(vignoble, Session, ended=True)
    old = (session for session in ended if session.since < before["sessions"])
    request = Collect(
        by="pinard" if automatic else speaker().user,
        dry_run=dry_run,
        discard_work=discard_work,
        streams_before=before["streams"],
        sessions_before=before["sessions"],
        holding=await here.holding(old, before["ignored_files"], discard_work=discard_work),
    )
    done = await _ask(vignoble, request)
    # Read again, as one may have been restored meanwhile.
    expired = {
        s.id for s in saved_records(vignoble, Session, ended=True) if s.since < before["ignored_files"]
    }
    return Report(
        **dict(done),
        dry_run=dry_run,
        refs=await here.saved_work(done.sessions) if discard_work else [],
        ignored_files=await here.ignored_files(expired | set(done.sessions)),
        folders=here.folders(done.sessions),
        prepared=await here.prepared_workspaces(),
        logs=here.logs({session.id for session in ended} - set(done.sessions), before["logs"]),
        checkpoints=await here.checkpoints(saved_records(vignoble, Session), before["checkpoints"]),
    )


async def _ask(vignoble: Vignoble, request: Collect) -> Collected:
    async with connect(vignoble, DAEMON) as bus:
        try:
            answer = await bus.ask_daemon(bus.subjects.collect, request, COLLECT_SECONDS)
        except NobodyThere:
            raise Unavailable("Pinard's daemon is not running. Start it with `pinard up`.") from None
    return Collected.model_validate_json(answer)


def _counted(report: Report) -> str:
    counts = {
        "ended session": len(report.sessions),
        "other record": sum(report.records.values()),
        "message": sum(report.messages.values()),
        "log": len(report.logs),
        "checkpoint": len(report.checkpoints),
        "ignored-file archive": len(report.ignored_files),
        "saved ref": len(report.refs),
        "prepared workspace": len(report.prepared),
    }
    return ", ".join(plural(count, name) for name, count in counts.items() if count)


def _in_words(report: Report) -> str:
    what = _counted(report) or "nothing"
    lines = [f"{'Would remove' if report.dry_run else 'Removed'} {what}."]
    lines += [f"{id} stays: {reason}." for id, reason in list(report.kept.items())[:_KEPT_SHOWN]]
    if len(report.kept) > _KEPT_SHOWN:
        lines.append("More stay. --json lists them.")
    if report.more:
        lines.append("More sessions are due than one run takes. Run it again.")
    return "\n".join(lines)
