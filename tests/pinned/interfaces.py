"""The interfaces that are pinned. Run as a module, it writes each one's file afresh."""

import json
from pathlib import Path

import click

from pinard_core.agent_side.conductor_tools import tools_for
from pinard_core.cli import main
from pinard_core.cli.fleet import asks, status
from pinard_core.client import options
from pinard_core.model import enrolment
from pinard_core.model.asks import Ask, kinds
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
    return {"verbs": sorted(options._FROM_A_LAPTOP), "commands": sorted(enrolment._VERBS_FROM_AFAR)}


INTERFACES = {each.__name__: each for each in (help_pages, json_keys, ask_options, tools, laptop)}


def file_of(name):
    return Path(__file__).with_name(f"{name}.json")


if __name__ == "__main__":
    for name, interface in INTERFACES.items():
        file_of(name).write_text(json.dumps(interface(), indent=1, ensure_ascii=False) + "\n")
