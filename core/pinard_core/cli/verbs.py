"""Which verbs there are, finding one without importing the rest, and how a failure ends."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

import click

from pinard_core.model.errors import PinardError, UsageError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

# Each verb's module and summary, in the order of the help. The command has the verb's name in its module.
_BUILT_IN = {
    "init": ("init", "Write a vignes.yaml for a repository."),
    "check": ("check", "Validate the configuration and print it, resolved."),
    "doctor": ("doctor", "Check programs, agents, tokens and access, and say how to mend each."),
    "up": ("running", "Start Pinard, and keep it running."),
    "down": ("running", "Stop Pinard and its workers."),
    "logs": ("running", "Show the logs."),
    "spawn": ("sessions", "Give a task to a new agent."),
    "status": ("status", "List the sessions, and what is running."),
    "send": ("steering", "Queue a message for an agent."),
    "btw": ("steering", "Ask an agent a side question."),
    "interrupt": ("steering", "Stop an agent's turn, and keep the session."),
    "attach": ("attach", "Open a session's tmux pane."),
    "asks": ("asks", "List what is waiting for a person."),
    "decide": ("asks", "Answer an ask."),
    "commit": ("sessions", "Commit what an agent left uncommitted."),
    "kill": ("sessions", "End a session, and save its work."),
    "restore": ("sessions", "Bring back a session that ended."),
    "schedules": ("schedules", "List the schedules, and their next runs."),
    "schedule": ("schedules", "Add, pause, resume, run or remove a schedule."),
    "track-mr": ("tracking", "Have an agent look after an existing merge request."),
    "untrack-mr": ("tracking", "Let a merge request go."),
    "issue": ("issue", "Create an issue."),
    "notify": ("notify", "Say something in the vignoble's channels."),
    "invite": ("enrolment", "Print a one-time code for a person's laptop."),
    "revoke": ("enrolment", "Cut off a person's laptops."),
    "completion": ("completion", "Print the completion script for a shell."),
    "add": ("settings", "Add a vigne or a schedule."),
    "config": ("settings", "Read or set a key of vignes.yaml."),
    "daemon": ("daemon", "Run Pinard in the background: start, stop, restart, status."),
    "unschedule": ("schedules", "The same as `schedule remove`."),
    "list-schedules": ("schedules", "The same as `schedules`."),
    "help": ("help", "Show this list, or how to use one verb."),
}


@cache
def _added() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group="pinard.verbs")}


class Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*_BUILT_IN, *sorted(_added())]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        name = cmd_name.lower()
        if name not in _BUILT_IN and name not in _added():
            from pinard_core.model.names import pick

            name = pick("verb", name, self.list_commands(ctx))
        if name in _BUILT_IN:
            module = import_module(f"pinard_core.cli.{_BUILT_IN[name][0]}")
            return cast(click.Command, getattr(module, name.replace("-", "_")))
        try:
            return cast(click.Command, _added()[name].load())
        except (ImportError, AttributeError) as error:
            raise PinardError(f"Cannot load {name}: {error}. Install its package again.") from None

    def summary(self, context: click.Context, name: str) -> str:
        if name in _BUILT_IN:
            return _BUILT_IN[name][1]
        try:
            return self.get_command(context, name).get_short_help_str(100)
        except PinardError as error:
            return str(error)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, self.summary(ctx, name)) for name in self.list_commands(ctx)])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone.
        except (PinardError, OSError) as error:
            from pinard_core.model.text import printable

            click.echo(printable(str(error)), err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
