"""A verb's row as a click command, and what the verb's own code is given when it runs."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

import click

from pinard_core.bus.view import View
from pinard_core.client.identity import ClientIdentity, carry_out, connect_as_user
from pinard_core.client.options import TakesText, refusing, text_of, with_vignoble, word_of
from pinard_core.client.output import remark, say, say_json
from pinard_core.client.reading import S, read
from pinard_core.client.request import Request, takes, takes_the_rest
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import AnyCommand, Command, Query, Result
from pinard_core.model.errors import UsageError
from pinard_core.model.limits import check_message
from pinard_core.model.record import Record
from pinard_core.system.local_user import ORIGIN, new_id, speaker
from pinard_core.verbs import Parameter, Verb

R = TypeVar("R", bound=Record)

_GO_SPAWN_FLAGS = (
    *("--name", "--process", "--args", "--run-id", "--force", "--no-worktree", "--runtime", "--sif"),
    *("--bind", "--contract-id", "--no-capsule", "--ephemeral"),
)


@dataclass(frozen=True)
class Call:
    vignoble: Vignoble
    request: Request
    # The arguments, as the shell split them.
    words: tuple[str, ...]

    def command(self, **changes: Any) -> Command:
        values = self.request.values | changes
        return AnyCommand.of(self.request.verb, id=new_id(), speaker=speaker(), origin=ORIGIN, **values)

    async def give(self, **changes: Any) -> Result:
        """Give the daemon the verb's command. A refusal is raised."""
        return await carry_out(self.vignoble, self.command(**changes))

    async def query(self, query: Query, kind: type[R]) -> R:
        async with connect_as_user(self.vignoble) as client:
            return await client.bus.query(client.principal, query, kind)

    async def records(self, kind: type[S], *, ended_too: bool = False) -> list[S]:
        """The daemon's records, with a remark if they come from its files."""
        reading = await read(self.vignoble, kind, ended_too=ended_too)
        if reading.outage:
            remark(reading.outage)
        return reading.records

    def show(self, for_programs: object, for_people: str) -> None:
        if self.request.json:
            say_json(for_programs)
        else:
            say(for_people)


@contextlib.asynccontextmanager
async def following(vignoble: Vignoble) -> AsyncIterator[tuple[ClientIdentity, View]]:
    """A connection, and a view that stays up to date."""
    from pinard_core.client.public import PUBLIC

    async with connect_as_user(vignoble) as client, View.follow(client.bus, *PUBLIC) as view:
        yield client, view


def show_started(result: Result) -> None:
    """Programs read the names of the new sessions."""
    say("\n".join((result.session, *result.more_sessions)))
    remark(result.text)


async def give(call: Call) -> None:
    """What a verb does that has no code of its own here."""
    say((await call.give()).text)


Handler = Callable[[Call], Coroutine[Any, Any, None]]


def click_command(name: str, row: Verb, handler: Handler, action: str = "") -> click.Command:
    """`action` is one that the name stands for, as `unschedule` does for `remove`."""
    verb = shown = row.as_on("cli")
    if action:
        others = (each for each in verb.parameters if each.name != "action" and each.only_for in ("", action))
        shown = Verb(name, f"The same as `{verb.name} {action}`.", tuple(others))

    @with_vignoble
    def run(vignoble: Vignoble, words: tuple[str, ...] = (), **options: Any) -> None:
        words = tuple(map(word_of, words))
        # The Go tool's `schedule` has no action, and adds.
        first = action or ("add" if verb.name == "schedule" and options["name"] and not words else "")
        request = _request(verb, [first, *words] if first else [*words], options)
        check_message(request.text)
        asyncio.run(handler(Call(vignoble, request, words)))

    if verb.name == "spawn":
        run = refusing(*_GO_SPAWN_FLAGS)(run)
    for parameter in reversed(shown.parameters):
        if parameter.is_option or parameter.alias:
            run = _option(parameter)(run)
    if shown.positional:
        run = click.argument("words", nargs=-1, metavar=shown.arguments)(run)
    return click.command(name, cls=TakesText, help=_help(shown))(run)


def _help(verb: Verb) -> str:
    # This mark keeps click from running a list's lines together.
    more = f"\b\n{verb.more}" if "\n" in verb.more else verb.more
    texts = (each.name.upper() for each in verb.positional if each.kind == "text")
    return "\n\n".join([verb.meaning, more, *(f"`-` for {name} reads standard input." for name in texts)])


def _option(parameter: Parameter) -> Callable[[Callable[..., None]], Callable[..., None]]:
    flag, _, value = parameter.usage.partition(" ")
    if parameter.is_switch:
        return click.option(flag, parameter.key, is_flag=True, help=parameter.help)
    if not parameter.is_option:
        value = parameter.name.upper()
        return click.option(
            parameter.alias, parameter.key, multiple=True, metavar=value, help=f"In place of {value}."
        )
    help = parameter.help + (f" By default {parameter.default}." if parameter.default else "")
    flags = filter(None, (flag, parameter.alias))
    return click.option(*flags, parameter.key, multiple=True, metavar=value, help=help)


def _request(verb: Verb, words: list[str], options: dict[str, Any]) -> Request:
    typed = {key: ["yes"] if it is True else [*map(word_of, it or ())] for key, it in options.items()}
    for argument in verb.positional:
        if words and takes(argument, typed):
            count = len(words) if takes_the_rest(verb, argument) else 1
            typed[argument.key], words = words[:count], words[count:]
        elif words and argument is verb.positional[-1] and typed.get(argument.key):
            advice = f"Put all of it in quotes after {argument.alias}."
            raise UsageError(f"The {argument.name} is given twice. {advice}")
        if argument.kind == "text" and typed.get(argument.key):
            typed[argument.key] = [text_of(typed[argument.key])]
        elif takes_the_rest(verb, argument) and typed.get(argument.key):
            typed[argument.key] = [" ".join(typed[argument.key])]
    return Request.read(verb, typed, " ".join(words), in_shell=True)
