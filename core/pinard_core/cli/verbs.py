"""The command line's list of verbs, finding one without importing the rest, and how a failure ends."""

import atexit
import gc
import sys
from functools import cache
from importlib import import_module
from itertools import groupby
from typing import TYPE_CHECKING, Any, cast

import click

from pinard_core.model.errors import PinardError, UsageError
from pinard_core.system import starting
from pinard_core.verbs import ADDED, EVERY_DAY, TOPICS, VERBS, Verb

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from click.shell_completion import CompletionItem

_KNOWN = {name: verb for name, verb in VERBS.items() if "cli" in verb.on}
_BUILT_IN = {name: verb for name, verb in _KNOWN.items() if verb.module != ADDED}


@cache
def _added() -> dict[str, "EntryPoint"]:
    """Other packages' verbs. Finding them would make `--help` half as slow again, so it leaves them out."""
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group="pinard.verbs")}


def _built_in(name: str, verb: Verb, action: str = "") -> click.Command:
    if verb.same_as:
        other, *actions = verb.same_as.split()
        return _built_in(name, VERBS[other], *actions)
    module = verb.module and import_module(f"pinard_core.cli.{verb.module}")
    code = getattr(module, verb.name.replace("-", "_")) if module else None
    if isinstance(code, click.Command):
        return code
    from pinard_core.cli import call

    return call.click_command(name, verb, code or call.give, action)


class Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        installed = [name for name in _KNOWN if name in _BUILT_IN or name in _added()]
        return list(dict.fromkeys([*installed, *sorted(_added())]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        with starting.quickly():
            command = self._load(ctx, cmd_name.lower())
        if ctx.resilient_parsing:
            from pinard_core.cli import completion

            completion.attach(command)
        return command

    def _load(self, ctx: click.Context, name: str) -> click.Command:
        if name not in _BUILT_IN and name not in _added():
            from pinard_core.model.names import pick

            name = pick("verb", name, self.list_commands(ctx))
        if name in _BUILT_IN:
            return _built_in(name, _BUILT_IN[name])
        try:
            return cast(click.Command, _added()[name].load())
        except (ImportError, AttributeError) as error:
            raise PinardError(f"Cannot load {name}: {error}. Install its package again.") from None

    def summary(self, context: click.Context, name: str) -> str:
        if name in _KNOWN:
            return _KNOWN[name].meaning
        try:
            return self.get_command(context, name).get_short_help_str(100)
        except PinardError as error:
            return str(error)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the short help, which fits a screen of 24 lines."""
        formatter.write_usage(ctx.command_path, "[--vignoble FOLDER] [--version] VERB ...")
        topics = {topic.capitalize(): [v for v in rows if v.name in _KNOWN] for topic, rows in TOPICS.items()}
        with formatter.section(everyday := EVERY_DAY.capitalize()):
            formatter.write_dl([(verb.name, verb.meaning) for verb in topics.pop(everyday)])
        with formatter.section("More"):
            formatter.write_dl(
                [(topic, " ".join(v.name for v in verbs if not v.same_as)) for topic, verbs in topics.items()]
            )
        formatter.write_paragraph()
        formatter.write_text("`pinard help VERB` says more of one, and `pinard help all` of each.")

    def whole_help(self, ctx: click.Context) -> str:
        formatter = ctx.make_formatter()
        with formatter.section("Options"):
            formatter.write_dl([row for option in self.params if (row := option.get_help_record(ctx))])
        topic_of = {verb.name: topic for topic, verbs in TOPICS.items() for verb in verbs}
        for topic, names in groupby(self.list_commands(ctx), lambda name: topic_of.get(name, "added")):
            with formatter.section(topic.capitalize()):
                formatter.write_dl([(name, self.summary(ctx, name)) for name in names])
        return formatter.getvalue().rstrip()

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        """Offer the verbs. click's own method would import each, to read its summary."""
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
