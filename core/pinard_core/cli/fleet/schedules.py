"""`pinard schedules` and `pinard schedule`."""

import asyncio
from datetime import datetime
from typing import Any

import click

from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import remark, say, say_json, table
from pinard_core.client.records import open_store
from pinard_core.client.words import TakesText, text_of
from pinard_core.config.schedule import Action, Schedule
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.config_files.schedules import load_with_warnings
from pinard_core.features.importing import daemon as go_import
from pinard_core.features.schedules.model import (
    ChangeSchedule,
    ScheduleState,
    adopt,
    confirmation,
    upcoming,
    when,
)
from pinard_core.model.errors import UsageError
from pinard_core.model.limits import check_message
from pinard_core.model.record import utc_now
from pinard_core.model.text import clip
from pinard_core.store.records import Store
from pinard_core.system.local_user import new_id, speaker

_GO_FLAGS = ("--name", "--project", "--cron", "--prompt")


@click.command()
@json_option
@click.option("--after", metavar="ISO_TIME", help="By default now. With no offset, in each schedule's zone.")
@click.option("--count", type=click.IntRange(1, 1000), default=1, help="How many next runs to show.")
@with_vignoble
def schedules(vignoble: Vignoble, as_json: bool, after: str | None, count: int) -> None:
    """List the schedules, and their next runs. Nothing needs to be running."""
    start = _time(after) if after else utc_now()
    config = load(vignoble)
    loaded, store = load_with_warnings(vignoble, config), open_store(vignoble)
    awaiting_import = go_import.preview(vignoble, config, open_store).schedules
    for warning in loaded.warnings:
        remark(warning)
    entries, rows = [], [["NAME", "PROJECT", "CRON", "ZONE", "NEXT", "TASK"]]
    for found in loaded.schedules.values():
        state = _state(store, found, awaiting_import.get(found.id))
        runs = upcoming(found, state, start.replace(tzinfo=start.tzinfo or found.timetable.zone), count)
        entries.append(_entry(found, state, runs))
        first, *later = [when(run) for run in runs] or [state.status]
        rows.append([state.name, state.project, state.cron, state.timezone, first, state.title])
        rows += [["", "", "", "", run, ""] for run in later]
    if as_json:
        say_json(entries)
    else:
        say(table(rows) if entries else "There are no schedules. See: pinard schedule add --help")


class _Actions(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The Go tool's `schedule` has no action, and adds."""
        adds = args and args[0].startswith("-") and any(arg.startswith(_GO_FLAGS) for arg in args)
        return super().parse_args(ctx, ["add", *args] if adds else args)


@click.group(cls=_Actions)
def schedule() -> None:
    """Add, pause, resume, run or remove a schedule."""


@schedule.command(cls=TakesText)
@click.argument("words", nargs=-1, metavar='NAME PROJECT "CRON" PROMPT')
@click.option("--name", help="In place of NAME.")
@click.option("--project", help="In place of PROJECT.")
@click.option("--cron", help="In place of CRON.")
@click.option("--prompt", help="In place of PROMPT.")
@click.option(
    "--timezone", default="", metavar="ZONE", help="Such as Europe/Paris. By default the machine's."
)
@click.option("--once", is_flag=True, help="Run at the first slot only.")
@click.option("--agent", default="", metavar="NAME", help="An agent other than the vigne's own.")
@click.option("--model", default="", metavar="NAME", help="The agent's model, as that agent names it.")
@click.option("--parcelle", default="", metavar="NAME", help="The stream of work.")
@with_vignoble
def add(vignoble: Vignoble, words: tuple[str, ...], prompt: str | None, **fields: Any) -> None:
    """Write a schedule into schedules.yaml. CRON is five fields, such as "0 9 * * 1-5", or @daily."""
    rest = list(words)
    for key in ("name", "project", "cron"):
        if fields[key] is None and not rest:
            raise UsageError(f'The {key} is missing. Type: pinard schedule add NAME PROJECT "CRON" PROMPT')
        fields[key] = text_of([rest.pop(0) if fields[key] is None else fields[key]])
    if prompt is not None and rest:
        raise UsageError(f"I did not expect '{clip(text_of(rest), 40)}'. Put quotes around each value.")
    check_message(text := text_of(rest if prompt is None else [prompt]))
    _change(vignoble, "add", prompt=text, **fields)


def _naming(action: Action, summary: str) -> click.Command:
    @schedule.command(action, help=summary)
    @click.argument("word", required=False, metavar="NAME")
    @click.option("--name", help="In place of NAME.")
    @with_vignoble
    def command(vignoble: Vignoble, word: str | None, name: str | None) -> None:
        if bool(word) == bool(name):
            raise UsageError(f"Name one schedule. Type: pinard schedule {action} NAME")
        _change(vignoble, action, name=word or name)

    return command


_naming("pause", "Stop a schedule from running.")
_naming("resume", "Let a schedule run again, from its next slot.")
_naming("run", "Run a schedule now, even if it is paused.")
_remove = _naming("remove", "Take a schedule out of schedules.yaml.")


def _alias(name: str, verb: click.Command) -> click.Command:
    return click.Command(name, callback=verb.callback, params=verb.params, help=verb.help)


unschedule = _alias("unschedule", _remove)
list_schedules = _alias("list-schedules", schedules)


def _change(vignoble: Vignoble, action: Action, **fields: Any) -> None:
    from pinard_core.supervisor import pids

    command = ChangeSchedule(id=new_id(), speaker=speaker(), action=action, **fields)
    if action == "run" or "daemon" in pids.running(vignoble):
        from pinard_core.client.identity import carry_out

        say(asyncio.run(carry_out(vignoble, command)).text)
    else:
        from pinard_core.features.schedules import edits

        changed = edits.carry_out(vignoble, load(vignoble), command)
        say(confirmation(action, _state(open_store(vignoble), changed)))
        if action in ("add", "resume"):
            remark("Schedules run only while Pinard does. Start it with `pinard up`.")


def _state(store: Store, found: Schedule, awaiting_import: ScheduleState | None = None) -> ScheduleState:
    return adopt(found, store.get(ScheduleState, found.id) or awaiting_import, utc_now())


def _time(typed: str) -> datetime:
    try:
        time = datetime.fromisoformat(typed.strip())
    except ValueError:
        time = None
    # Near the ends of the calendar, a slot would fall outside it.
    if not time or not 1970 <= time.year <= 9000:
        raise UsageError(f"--after needs a time such as 2027-03-27T09:00:00+01:00, not '{clip(typed, 40)}'.")
    return time


def _entry(found: Schedule, state: ScheduleState, runs: list[datetime]) -> dict[str, object]:
    """Programs rely on these keys: add to them, and never change one."""
    return {
        "name": found.name,
        "next": [run.isoformat() for run in runs],
        "project": found.project,
        "cron": state.cron,
        "timezone": state.timezone,
        "prompt": found.prompt,
        "command": found.command,
        "enabled": state.enabled,
        "once": found.once,
        "status": state.status,
        "last_run": state.last_run and state.last_run.isoformat(),
    }
