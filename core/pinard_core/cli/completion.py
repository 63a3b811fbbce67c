"""The shells' script, and what a Tab offers. It reads files, never the bus, so it cannot wait."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import click
from click.shell_completion import CompletionItem, get_completion_class

from pinard_core.client.options import named_folder
from pinard_core.config.reading import read_text
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.model.names import pick
from pinard_core.verbs import VERBS

Source = Callable[[click.Context], Iterable[str]]

# Bash puts an offer on the line unquoted.
_PLAIN_WORD = re.compile(r"[\w.@+-]+")


def attach(command: click.Command) -> None:
    for parameter in command.params:
        # A choice or a path completes by itself.
        if parameter.type is click.STRING:
            vars(parameter)["shell_complete"] = partial(_complete, parameter)
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            attach(inner)


def _complete(parameter: click.Parameter, context: click.Context, typed: str) -> list[CompletionItem]:
    name, verb = _name(parameter, context), context.command_path.partition(" ")[2].lower()
    source = _SOURCES.get(f"{verb}:{name}") or _SOURCES.get(name)
    # A missing or broken file offers nothing: a message would land in the middle of the line.
    with contextlib.suppress(PinardError, OSError, ValueError, KeyError):
        words = dict.fromkeys(source(context) if source else ())
        return [CompletionItem(w) for w in words if w.startswith(typed) and _PLAIN_WORD.fullmatch(w)]
    return []


def _name(parameter: click.Parameter, context: click.Context) -> str:
    """Free words take their names from the usage line, as in `PROJECT TASK`."""
    name = parameter.name or ""
    if parameter.nargs != -1:
        return name
    given = context.params.get(name)
    left = (parameter.metavar or "").lower().split()[len(given) if isinstance(given, tuple) else 0 :]
    return left[0].strip("[]") if left and not context.params.get("vigne") else ""


def _vignoble(context: click.Context) -> Vignoble:
    with context.scope(cleanup=False):
        return Vignoble.find(named_folder(context.params.get("vignoble")))


def _keys(file: Path, section: str) -> list[str]:
    """Without validation, which runs git, and which a mistake elsewhere in the file would fail."""
    import yaml

    try:
        top = yaml.load(read_text(file), yaml.BaseLoader)
    except yaml.YAMLError:
        return []
    entries = top.get(section) if isinstance(top, dict) else None
    if isinstance(entries, list):
        return [str(entry["name"]) for entry in entries if isinstance(entry, dict) and "name" in entry]
    return list(entries) if isinstance(entries, dict) else []


def _section(name: str) -> Source:
    return lambda context: _keys(_vignoble(context).config_file, name)


def _ids(folder: str, pattern: str = "[!.]*.json") -> Source:
    return lambda context: sorted(path.stem for path in (_vignoble(context).state / folder).glob(pattern))


def _both(one: Source, other: Source) -> Source:
    return lambda context: [*one(context), *other(context)]


def _built_in_agents(_context: click.Context) -> Iterable[str]:
    from pinard_core.plugins import registry

    return registry.names("agent")


def _components(context: click.Context) -> list[str]:
    return sorted(path.stem for path in _vignoble(context).logs.glob("*.log"))


def _options(context: click.Context) -> Iterable[str]:
    from pinard_core.model.asks import kinds, lettered

    id = pick("ask", str(context.params["words"][0]), list(_ids("asks")(context)))
    ask = json.loads((_vignoble(context).state / "asks" / f"{id}.json").read_bytes())
    return [*lettered(ask.get("choices", ())), *kinds()[ask["kind"]].options]


def _schedules(context: click.Context) -> list[str]:
    from pinard_core.config_files.schedules import file_of

    return _keys(file_of(_vignoble(context)), "schedules")


def _parcelles(context: click.Context) -> list[str]:
    return sorted(path.parent.name for path in _vignoble(context).root.glob("parcelles/*/parcelle.yaml"))


def _parcelle_actions(_context: click.Context) -> Iterable[str]:
    from pinard_core.features.parcelles.model import DETAILS

    return DETAILS


def _verbs(context: click.Context) -> list[str]:
    root = context.find_root()
    assert isinstance(root.command, click.Group)
    return root.command.list_commands(root)


# By a parameter's name, or by `verb:name` where one verb means something else by it.
_SOURCES: dict[str, Source] = {
    "vigne": _section("vignes"),
    "project": _section("vignes"),
    "person": _section("people"),
    "agent": _both(_built_in_agents, _section("agents")),
    "session": _ids("sessions"),
    "restore:session": _both(_ids("sessions/ended"), _ids("sessions")),
    "logs:name": _both(_components, _ids("sessions")),
    "ask": _ids("asks"),
    "option": _options,
    "verb": _verbs,
    "parcelle": _parcelles,
    "parcelle:action": _parcelle_actions,
    "parcelle:name": _both(_parcelles, _section("vignes")),
    "schedule:action": lambda _: VERBS["schedule"].positional[0].choices,
    "schedule:name": _schedules,
    "unschedule:name": _schedules,
}


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes `pinard` and `aoc` in a shell.

    \b
    bash, in ~/.bashrc:                  eval "$(pinard completion bash)"
    zsh, in ~/.zshrc, after compinit:    eval "$(pinard completion zsh)"
    fish, once:  pinard completion fish > ~/.config/fish/conf.d/pinard.fish
    """
    script = get_completion_class(shell)
    assert script
    for name in ("pinard", "aoc"):
        click.echo(script(context.find_root().command, {}, name, f"_{name.upper()}_COMPLETE").source())
