"""Which verbs there are, finding one without importing the rest, and how a failure ends."""

import atexit
import gc
import sys
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

import click

from pinard_core.model.errors import PinardError, UsageError
from pinard_core.system import starting

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from click.shell_completion import CompletionItem

# The module of a verb that another package adds. Its summary stands here, so that the help imports nothing.
_ADDED = ""

# Under its heading, each verb's module and summary. The command has the verb's name in its module.
_HEADINGS = {
    "Set up": {
        "demo": (_ADDED, "Show Pinard at work on a sample repository."),
        "init": ("operate.init", "Write a vignes.yaml for a repository."),
        "setup": (_ADDED, "Connect Slack, Discord, GitHub or GitLab."),
        "doctor": ("operate.doctor", "Check programs, agents, tokens and access, and say how to mend each."),
        "check": ("operate.check", "Validate the configuration and print it, resolved."),
        "plugins": ("operate.plugins", "List the plugins, and whether each can run here."),
        "add": ("operate.settings", "Add a vigne or a schedule."),
        "config": ("operate.settings", "Read or set a key of vignes.yaml."),
        "completion": ("operate.completion", "Print the completion script for a shell."),
        "help": ("help", "List the verbs, or show how to use one."),
    },
    "Run": {
        "up": ("operate.running", "Start Pinard, and keep it running."),
        "down": ("operate.running", "Stop Pinard and its workers."),
        "status": ("fleet.status", "List the sessions, and what is running."),
        "logs": ("operate.running", "Show the logs."),
        "daemon": ("operate.daemon", "Run Pinard in the background: start, stop, restart, status."),
        "backup": ("operate.backup", "Save the whole vignoble to a file, or restore it from one."),
        "gc": ("operate.gc", "Remove old messages, logs, checkpoints and ended sessions."),
        "dashboard": (_ADDED, "Show the fleet in a browser."),
        "host": ("operate.host", "Run agents on another machine: invite, join, run, attach."),
        "hosts": ("operate.hosts", "List, drain or remove those machines."),
        "bot": (_ADDED, "Run the chat bot alone."),
    },
    "Agents": {
        "spawn": ("fleet.sessions", "Give a task to a new agent."),
        "ask": ("fleet.consulting", "Give the régisseur a goal or a question."),
        "send": ("fleet.steering", "Queue a message for an agent."),
        "btw": ("fleet.steering", "Ask an agent a side question."),
        "interrupt": ("fleet.steering", "Stop an agent's turn, and keep the session."),
        "attach": ("fleet.attach", "Open a session's tmux pane, or the conductors'."),
        "open": ("fleet.terminal", "Open that pane in a new tab of your terminal."),
        "handoff": ("fleet.sessions", "Give a session to another agent."),
        "commit": ("fleet.sessions", "Commit what an agent left uncommitted."),
        "kill": ("fleet.sessions", "End a session, and save its work."),
        "restore": ("fleet.sessions", "Bring back a session that ended."),
        "report": ("fleet.report", "For agents: report progress, notify, read the issue or ask a person."),
        "chat": (_ADDED, "Talk to Pinard in this terminal."),
    },
    "Many agents": {
        "next": ("fleet.attention", "Show the decision that unblocks most work."),
        "snooze": ("fleet.attention", "Put an ask off."),
        "assign": ("fleet.attention", "Hand an ask to someone."),
        "digest": ("fleet.attention", "Say what merged, what waits, what failed and what it cost."),
        "why": ("fleet.history", "Say what a session is waiting for."),
        "diff": ("fleet.undo", "Show a session's work so far."),
        "undo": ("fleet.undo", "Put a workspace back by a turn."),
        "redo": ("fleet.undo", "Take back the last undo."),
        "revert": ("fleet.undo", "Open a merge request that takes a merge back."),
        "merges": ("fleet.merges", "Approve several green merge requests together."),
        "grants": ("fleet.grants", "List or revoke what is always allowed."),
        "cost": ("fleet.cost", "Show tokens and cost."),
        "freeze": ("fleet.freeze", "Interrupt every turn, and hold all work."),
        "thaw": ("fleet.freeze", "Let the work go on."),
        "audit": ("fleet.history", "Show who did what, where and when."),
    },
    "Asks": {
        "asks": ("fleet.asks", "List what is waiting for a person."),
        "decide": ("fleet.asks", "Answer an ask."),
        "notify": ("fleet.notify", "Say something in the vignoble's channels."),
        "desktop": (_ADDED, "Show asks as popups, here or on a laptop."),
        "invite": ("operate.enrolment", "Print a one-time code for a person's laptop."),
        "revoke": ("operate.enrolment", "Cut off a person's laptops."),
    },
    "Organise": {
        "schedules": ("fleet.schedules", "List the schedules, and their next runs."),
        "schedule": ("fleet.schedules", "Add, pause, resume, run or remove a schedule."),
        "parcelles": ("fleet.parcelles", "List the streams of work."),
        "parcelle": ("fleet.parcelles", "Create, bind or archive one, set its target, or deliver its cuvée."),
        "track-mr": ("fleet.tracking", "Have an agent look after an existing merge request."),
        "untrack-mr": ("fleet.tracking", "Let a merge request go."),
        "issue": ("fleet.issue", "Create an issue."),
        "unschedule": ("fleet.schedules", "The same as `schedule remove`."),
        "list-schedules": ("fleet.schedules", "The same as `schedules`."),
    },
}
_EVERYDAY = ("up", "spawn", "status", "next", "why", "send")
_ALIASES = ("unschedule", "list-schedules")
_KNOWN = {name: row for rows in _HEADINGS.values() for name, row in rows.items()}
_BUILT_IN = {name: module for name, (module, _) in _KNOWN.items() if module != _ADDED}


@cache
def _added() -> dict[str, "EntryPoint"]:
    """Finding these takes half as long again as the rest of `--help`, which therefore leaves them out."""
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group="pinard.verbs")}


class Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        installed = [name for name in _KNOWN if name in _BUILT_IN or name in _added()]
        return list(dict.fromkeys([*installed, *sorted(_added())]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        with starting.quickly():
            command = self._load(ctx, cmd_name.lower())
        if ctx.resilient_parsing:
            from pinard_core.cli import completers

            completers.attach(command)
        return command

    def _load(self, ctx: click.Context, name: str) -> click.Command:
        if name not in _BUILT_IN and name not in _added():
            from pinard_core.model.names import pick

            name = pick("verb", name, self.list_commands(ctx))
        if name in _BUILT_IN:
            module = import_module(f"pinard_core.cli.{_BUILT_IN[name]}")
            return cast(click.Command, getattr(module, name.replace("-", "_")))
        try:
            return cast(click.Command, _added()[name].load())
        except (ImportError, AttributeError) as error:
            raise PinardError(f"Cannot load {name}: {error}. Install its package again.") from None

    def summary(self, context: click.Context, name: str) -> str:
        if name in _KNOWN:
            return _KNOWN[name][1]
        try:
            return self.get_command(context, name).get_short_help_str(100)
        except PinardError as error:
            return str(error)

    def _topics(self, ctx: click.Context) -> dict[str, list[str]]:
        names = self.list_commands(ctx)
        known = {heading: [name for name in rows if name in names] for heading, rows in _HEADINGS.items()}
        topics = known | {"Added": [name for name in names if name not in _KNOWN]}
        return {heading: listed for heading, listed in topics.items() if listed}

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """It fits a screen of 24 lines."""
        formatter.write_usage(ctx.command_path, "[--vignoble FOLDER] [--version] VERB ...")
        with formatter.section("Every day"):
            formatter.write_dl([(name, self.summary(ctx, name)) for name in _EVERYDAY])
        rest = [
            (heading, " ".join(name for name in names if name not in (*_EVERYDAY, *_ALIASES)))
            for heading, names in _HEADINGS.items()
        ]
        with formatter.section("More"):
            formatter.write_dl(rest)
        formatter.write_paragraph()
        formatter.write_text("`pinard help VERB` says more of one, and `pinard help all` of each.")

    def whole_help(self, ctx: click.Context) -> str:
        formatter = ctx.make_formatter()
        with formatter.section("Options"):
            formatter.write_dl([row for option in self.params if (row := option.get_help_record(ctx))])
        for heading, names in self._topics(ctx).items():
            with formatter.section(heading):
                formatter.write_dl([(name, self.summary(ctx, name)) for name in names])
        return formatter.getvalue().rstrip()

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        """click's own would import every verb, to read its summary."""
        from click.shell_completion import CompletionItem

        names = [name for name in _KNOWN if name.startswith(incomplete)]
        if not names:
            names = [name for name in _added() if name.startswith(incomplete)]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=self.summary(ctx, name)) for name in names), *options]

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Collecting garbage on the way out takes a sixth of a short verb's time.
        atexit.register(gc.freeze)
        try:
            return super().main(*args, **kwargs)
        except PinardError:
            # `invoke` reports all others, so this is a Tab after a mistyped verb, which offers nothing.
            sys.exit(1)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone.
        except (PinardError, OSError) as error:
            from pinard_core.model.text import printable

            click.echo(printable(str(error)), err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
