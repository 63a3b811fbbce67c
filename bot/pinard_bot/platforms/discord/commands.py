"""The grammar as Discord's `/pinard`, and a filled-in subcommand as the text that the grammar reads.

`python -m pinard_bot.platforms.discord.commands` prints manifests/discord-commands.json.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pinard_bot.inbound.suggestions import SUGGESTED
from pinard_bot.model.grammar import AS_PROJECT
from pinard_bot.model.vocabulary import TOPICS, VERBS, Verb
from pinard_core.model.text import clip

Json = dict[str, Any]

_SUBCOMMAND, _GROUP, _STRING = 1, 2, 3
_MOST_OPTIONS, _LONGEST_CAPTION = 25, 100
# Discord takes 25 subcommands and groups in all, so these topics of the help are groups.
_GROUPS = {
    "changes": "Commit work, take it back, or change the agent",
    "decisions": "Sort what waits for a person",
    "reports": "What happened, and what it cost",
    "manage": "Schedules, parcelles and people",
}
_AT_THE_TOP = ("diff", "undo", "asks", "dashboard", "schedules", "person", "bind", "claim")
_FLAGS = {"spawn": ("agent", "model", "parcelle", "after"), "handoff": ("model",)}
_WORDS = ("project", "session", "ask", "option", "action", "name", *_FLAGS["spawn"])
_MEANS = " · "
_HINTS = {
    "project": "The project",
    "task": "What to do, or an issue: #12, or its address",
    "agent": "The agent, if not the project's usual one",
    "model": "The agent's model, as that agent names it",
    "parcelle": "The stream of work",
    "after": "The sessions that must merge first, with commas between them",
    "session": "Any unique part of the session's name",
    "text": "What to say",
    "question": "What to ask",
    "ask": "The ask's id, from the foot of its card",
    "option": "The answer, such as allow or deny",
    "verb": "A command or a topic",
    "details": "More words. The help for this command lists them",
    "who": "A mention, or a name that Pinard knows",
}


def path_of(verb: str) -> str:
    """What follows `/pinard`."""
    return next((f"{group} {verb}" for group in _GROUPS if verb in _members(group)), verb)


def manifest() -> list[Json]:
    top = [_subcommand(name, verb) for name, verb in VERBS.items() if path_of(name) == name]
    groups = [
        {
            "type": _GROUP,
            "name": group,
            "description": meaning,
            "options": [_subcommand(name, VERBS[name]) for name in _members(group)],
        }
        for group, meaning in _GROUPS.items()
    ]
    return [{"type": 1, "name": "pinard", "description": "Run coding agents", "options": top + groups}]


def _members(group: str) -> list[str]:
    return [name for name in TOPICS[group] if name not in _AT_THE_TOP]


def chosen(data: Json) -> tuple[str, list[Json]]:
    """An interaction's verb, and the options that were filled in."""
    subcommand = data["options"][0]
    if subcommand["type"] == _GROUP:
        return chosen(subcommand)
    return subcommand["name"], subcommand.get("options") or []


def text_of(verb: str, options: Sequence[Json]) -> str:
    given = {option["name"]: _value(option["name"], option["value"]) for option in options}
    flags = [f"--{name}={given.pop(name)}" for name in _FLAGS.get(verb, ()) if name in given]
    if verb == "spawn" and (project := given.pop("project", "")):
        flags.insert(0, AS_PROJECT + project)
    # Discord lists options as they were typed. A verb that is no longer known is for the grammar to refuse.
    order = _arguments(verb, VERBS[verb]) if verb in VERBS else {}
    return " ".join((verb, *flags, *(given[name] for name in order if name in given)))


def choices(suggested: Mapping[str, str]) -> list[Json]:
    return [
        {"name": clip(_MEANS.join(filter(None, (value, meaning))), _LONGEST_CAPTION), "value": value}
        for value, meaning in list(suggested.items())[:_MOST_OPTIONS]
    ]


def _value(name: str, typed: str) -> str:
    if name not in _WORDS:
        return typed
    if name == "after":
        return ",".join(typed.replace(",", " ").split())
    # A pasted command has a choice's caption for its value. A space would start the next argument.
    return "-".join(typed.partition(_MEANS)[0].split())


def _arguments(name: str, verb: Verb) -> dict[str, bool]:
    """Whether each is required. `spawn` alone opens the form."""
    arguments = {word.strip("[]").lower(): not word.startswith("[") for word in verb.arguments.split()}
    optional = (*(arguments if name == "spawn" else ()), *_FLAGS.get(name, ()))
    return arguments | dict.fromkeys(optional, False)


def _subcommand(name: str, verb: Verb) -> Json:
    options = [
        {
            "type": _STRING,
            "name": argument,
            "description": _HINTS.get(argument, f"The {argument}"),
            "required": required,
            "autocomplete": argument in SUGGESTED,
        }
        for argument, required in _arguments(name, verb).items()
    ]
    meaning = verb.meaning.replace("`", "")
    return {"type": _SUBCOMMAND, "name": name, "description": meaning, "options": options}


if __name__ == "__main__":
    print(json.dumps(manifest(), indent=2))
