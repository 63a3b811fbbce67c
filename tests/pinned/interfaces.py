"""The interfaces that are pinned. Run as a module, it writes each one's file afresh."""

import json
import re
from pathlib import Path

import click

from pinard_bot.model import vocabulary
from pinard_core.agent_side.conductor_tools import tools_for
from pinard_core.app.daemon.duties import DUTIES
from pinard_core.cli import main
from pinard_core.cli.fleet import asks, status
from pinard_core.features.conductors.daemon.tools import least_role
from pinard_core.model.asks import Ask, kinds
from pinard_core.model.commands import COMMANDS, QUERIES, Audit
from pinard_core.verbs import CLI, VERBS, on_laptop
from tests.config import reference
from tests.support.paths import CHECKOUT
from tests.support.records import NOW, a_session


def _helps(command, context):
    yield context.command_path, command.get_help(context).splitlines()
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        below = command.get_command(context, name)
        yield from _helps(below, click.Context(below, context, name))


def help_pages():
    return dict(_helps(main, click.Context(main, info_name="pinard", terminal_width=100)))


def json_keys():
    ask = Ask(id="1", kind="needs_approval", title="", created_at=NOW)
    return {"status": list(status._entry(a_session())), "asks": list(asks.ask_entry(ask))}


def ask_options():
    return {
        kind: {name: [option.label, option.role, option.closes] for name, option in row.options.items()}
        for kind, row in sorted(kinds().items())
    }


def tools():
    posts = ("worker", "maitre", "regisseur")
    every = {post: tools_for(post, sandboxed=True).values() for post in posts}
    return {
        post: {tool.name: [tool.description, tool.arguments.model_json_schema()] for tool in offered}
        for post, offered in every.items()
    }


def laptop():
    commands = {verb for duty in DUTIES for verb in duty.verbs} | {Audit.verb}
    return {"verbs": sorted(filter(on_laptop, VERBS)), "commands": sorted(filter(on_laptop, commands))}


def roles():
    """The least role for each thing, wherever it is checked."""
    return {
        "chat": {name: verb.role for name, verb in sorted(vocabulary.VERBS.items())},
        "commands": {verb: COMMANDS[verb].role for verb in sorted(v for d in DUTIES for v in d.verbs)},
        "queries": {verb: QUERIES[verb].role for verb in sorted(v for d in DUTIES for v in d.queries)},
        "tools": {
            name: least_role(name) for name in sorted(tools_for("regisseur").keys() - tools_for("worker"))
        },
    }


INTERFACES = {each.__name__: each for each in (help_pages, json_keys, ask_options, tools, laptop, roles)}


def file_of(name):
    return Path(__file__).with_name(f"{name}.json")


_DOC = CHECKOUT / "docs/commands.md"
_TABLE = re.compile(r"^\| Verb \|.*\n(?:\|.*\n)+", re.MULTILINE)


def _row(verb):
    options = ", ".join(
        f"`{option.usage}`" + "†" * ("chat" in verb.on and option.on == CLI)
        for option in verb.options
        if option.name != "json"
    )
    role = verb.role + (f"; {verb.role_to_change} to change" if verb.role_to_change else "")
    places = [*verb.on, *(["conductors"] if verb.tool else [])]
    usage = f"{verb.name} {verb.as_on('cli').arguments}".strip()
    return f"| `{usage}` | {verb.meaning} | {options} | {role} | {', '.join(places)} |\n"


def commands_doc():
    """docs/commands.md, with its table made afresh. The verbs that operate an installation are left out."""
    listed = (verb for verb in VERBS.values() if "chat" in verb.on or (verb.on and verb.parameters))
    heading = "| Verb | Does | Options | Least role | Where |\n|---|---|---|---|---|\n"
    text, count = _TABLE.subn(lambda _: heading + "".join(map(_row, listed)), _DOC.read_text())
    assert count == 1
    return text


if __name__ == "__main__":
    _DOC.write_text(commands_doc())
    reference.PAGE.write_text(reference.afresh())
    for name, interface in INTERFACES.items():
        file_of(name).write_text(json.dumps(interface(), indent=1, ensure_ascii=False) + "\n")
