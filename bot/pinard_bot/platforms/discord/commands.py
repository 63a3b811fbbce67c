"""The grammar as Discord's `/pinard`, and a filled-in subcommand as the text that the grammar reads.

`python -m pinard_bot.platforms.discord.commands` prints manifests/discord-commands.json.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pinard_bot.inbound.suggestions import SUGGESTED
from pinard_bot.model.grammar import AS_PROJECT
from pinard_bot.model.vocabulary import TOPICS, VERBS
from pinard_core.config.cron import QUOTES
from pinard_core.model.text import clip
from pinard_core.verbs import Parameter, Verb

Json = dict[str, Any]

_SLASH, _ON_MESSAGE = 1, 3
# In servers that have the bot, and in its own direct messages. By default Discord also offers commands in
# people's messages to each other, where the bot can neither post nor hear a reply.
_WHERE: Json = {"integration_types": [0], "contexts": [0, 1]}
_SUBCOMMAND, _GROUP, _STRING, _BOOLEAN = 1, 2, 3, 5
_MOST_OPTIONS, _LONGEST_CAPTION = 25, 100
# Discord takes 25 subcommands and groups in all, so these topics of the help are groups.
_GROUPS = {
    "changes": "Commit work, take it back, or change the agent",
    "decisions": "Sort what waits for a person",
    "reports": "What happened, and what it cost",
    "manage": "Schedules, parcelles, lessons and people",
}
_AT_THE_TOP = ("diff", "undo", "asks", "dashboard", "schedules", "person", "bind", "claim")
# Discord's option for each of these arguments is `details`.
_DETAILS = ("file", "time", "grouping", "words", "prompt")
_MEANS = " · "


def path_of(verb: str) -> str:
    """What follows `/pinard`."""
    return next((f"{group} {verb}" for group in _GROUPS if verb in _members(group)), verb)


def manifest() -> list[Json]:
    top = [_subcommand(verb) for name, verb in VERBS.items() if path_of(name) == name]
    groups = [
        {
            "type": _GROUP,
            "name": group,
            "description": meaning,
            "options": [_subcommand(VERBS[name]) for name in _members(group)],
        }
        for group, meaning in _GROUPS.items()
    ]
    slash = {"type": _SLASH, "name": "pinard", "description": "Run coding agents", "options": top + groups}
    return [slash | _WHERE, {"type": _ON_MESSAGE, "name": "Start an agent on this"} | _WHERE]


def _members(group: str) -> list[str]:
    return [name for name in TOPICS[group] if name not in _AT_THE_TOP]


def chosen(data: Json) -> tuple[str, list[Json]]:
    """An interaction's verb, and the options that were filled in."""
    subcommand = data["options"][0]
    if subcommand["type"] == _GROUP:
        return chosen(subcommand)
    return subcommand["name"], subcommand.get("options") or []


def text_of(verb: str, options: Sequence[Json]) -> str:
    given = {option["name"]: option["value"] for option in options}
    # Discord lists options as they were typed. A verb that is no longer known is for the grammar to refuse.
    order = [*VERBS[verb].options, *VERBS[verb].positional] if verb in VERBS else []
    words = {each.name: _typed(each, value) for each in order if (value := given.get(_name(each)))}
    project = [AS_PROJECT + words.pop("project")] if verb == "spawn" and "project" in words else []
    return " ".join((verb, *project, *words.values()))


def choices(suggested: Mapping[str, str]) -> list[Json]:
    return [
        {"name": clip(_MEANS.join(filter(None, (value, meaning))), _LONGEST_CAPTION), "value": value}
        for value, meaning in list(suggested.items())[:_MOST_OPTIONS]
    ]


def _name(parameter: Parameter) -> str:
    return "details" if parameter.name in _DETAILS else parameter.name


def _typed(parameter: Parameter, value: str) -> str:
    """An option's value, as a person would have typed it."""
    if parameter.is_switch:
        return parameter.usage
    if parameter.kind in ("words", "numbers"):
        value = ",".join(value.replace(",", " ").split())
    elif parameter.name == "session" and " " in (words := value.partition(_MEANS)[0].strip(f" {QUOTES}")):
        value = f'"{words}"'
    elif parameter.kind in ("word", "number"):
        # A pasted command has a choice's caption for its value. A space would start the next argument.
        value = "-".join(value.partition(_MEANS)[0].split())
    elif parameter.is_option or parameter.kind == "cron":
        value = f'"{value.strip(QUOTES)}"'
    return f"--{parameter.name}={value}" if parameter.is_option else value


def _subcommand(verb: Verb) -> Json:
    options = [
        {
            "type": _BOOLEAN if parameter.is_switch else _STRING,
            "name": _name(parameter),
            "description": parameter.help,
            # `spawn` alone opens the form.
            "required": parameter.required and verb.name != "spawn",
            "autocomplete": parameter.name in SUGGESTED,
        }
        for parameter in (*verb.positional, *verb.options)
    ]
    meaning = verb.meaning.replace("`", "")
    return {"type": _SUBCOMMAND, "name": verb.name, "description": meaning, "options": options}


if __name__ == "__main__":
    print(json.dumps(manifest(), indent=2))
