"""Reading schedules.yaml: a list of schedules, or a map of them by name."""

from collections.abc import Callable, Iterator
from datetime import tzinfo
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import Field

from pinard_core.config.cron import Timetable, check_cron, check_zone
from pinard_core.config.document import Document, Key
from pinard_core.config.schedule import MOST_SCHEDULES, Schedule
from pinard_core.config.schema import Config
from pinard_core.config.section import Section
from pinard_core.config.validation import validated
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError
from pinard_core.model.limits import check_message
from pinard_core.model.names import check_model, check_name, pick, slug
from pinard_core.plugins import registry

SCHEDULES_FILE = "schedules.yaml"
_GO_KEYS = ("poll_repo", "poll_new_tag")


class Entry(Section):
    name: str = Field(default="", max_length=100)
    project: str = ""
    cron: str
    timezone: str = ""
    prompt: str = ""
    command: str = ""
    enabled: bool | None = None
    once: bool = False
    agent: str = ""
    model: str = ""
    parcelle: str = ""
    backfill_hours: float = Field(default=24, ge=0, le=366 * 24)
    timeout_seconds: float = Field(default=1800, gt=0)


class _Listed(Section):
    schedules: tuple[Entry, ...] = ()


class _Mapped(Section):
    schedules: dict[str, Entry]


class Loaded(NamedTuple):
    # By id, in the file's order.
    schedules: dict[str, Schedule]
    warnings: tuple[str, ...] = ()


def file_of(vignoble: Vignoble) -> Path:
    return vignoble.root / SCHEDULES_FILE


def load(vignoble: Vignoble, config: Config) -> dict[str, Schedule]:
    """The schedules, by id. Raises one ConfigError that lists every mistake."""
    return load_with_warnings(vignoble, config).schedules


def load_with_warnings(vignoble: Vignoble, config: Config) -> Loaded:
    path = file_of(vignoble)
    return parse(Document(path), config) if path.exists() else Loaded({})


def parse(document: Document, config: Config) -> Loaded:
    sections = dict(_sections(document))
    if len(sections) > MOST_SCHEDULES:
        raise ConfigError(f"{document.path} has {len(sections)} schedules. The limit is {MOST_SCHEDULES}.")
    keys: dict[str, Key] = {}
    for key, section in sections.items():
        _check_name(document, key, section, keys)
        _check_values(document, key, section, config)
        _check_job(document, key, section)
    if any(isinstance(value, dict) for _, value in document.find("schedules")):
        entries = list(validated(document, _Mapped).schedules.values())
    else:
        entries = list(validated(document, _Listed).schedules)
    return Loaded({slug(entry.name): _schedule(entry) for entry in entries}, document.warnings)


def _sections(document: Document) -> Iterator[tuple[Key, dict[str, Any]]]:
    """Each schedule's key and section. Other shapes are for the schema to refuse."""
    for key, found in document.find("schedules"):
        places = found.items() if isinstance(found, dict) else enumerate(found or ())
        yield from (((*key, place), section) for place, section in places if isinstance(section, dict))


def _check_name(document: Document, key: Key, section: dict[str, Any], taken: dict[str, Key]) -> None:
    if isinstance(key[-1], str):
        if section.get("name") not in (None, key[-1]):
            document.refuse((*key, "name"), "In a map, the key is the name. Remove this line.")
        section["name"] = key[-1]
    if not (name := section.get("name")):
        document.refuse((*key, "name"), "This key is required. Add it.")
    elif isinstance(name, str) and (first := taken.setdefault(slug(name), key)) != key:
        cause = f"The schedule on line {document.line(first)} is called '{slug(name)}' too. Rename one."
        document.refuse((*key, "name"), cause)


def _agent(name: str, config: Config) -> str:
    known = {*registry.names("agent"), *config.agents}
    return (
        name if name in known else pick("agent", name, {*known, *registry.outside("agent", config.plugins)})
    )


def _check_values(document: Document, key: Key, section: dict[str, Any], config: Config) -> None:
    """Check each value, and replace it with its plain form."""
    checks: dict[str, Callable[[str], str | None]] = {
        "cron": check_cron,
        "timezone": check_zone,
        "project": lambda name: pick("project", name, config.vignes),
        "agent": lambda name: _agent(name, config),
        "model": check_model,
        "parcelle": lambda name: check_name("parcelle", name),
        "prompt": check_message,
    }
    for name, check in checks.items():
        if isinstance(value := section.get(name), str):
            with document.checking((*key, name)):
                section[name] = check(value) or value
    for name in _GO_KEYS:
        if name in section:
            document.set_aside((*key, name))


def _check_job(document: Document, key: Key, section: dict[str, Any]) -> None:
    if not (command := section.get("command")):
        if not section.get("project"):
            document.refuse((*key, "project"), "This key is required, unless there is a `command`. Add it.")
    elif str(command).startswith(("“", "‘")):
        document.refuse((*key, "command"), 'This is in curly quotes. Use straight ones: ".')
    elif section.get("prompt"):
        document.warn((*key, "prompt"), "This has no effect: the `command` runs, and no agent.")


def _schedule(entry: Entry) -> Schedule:
    zone = ZoneInfo(entry.timezone) if entry.timezone else _machine_zone(entry.name)
    rest = entry.model_dump(exclude={"cron", "timezone"})
    return Schedule(timetable=Timetable(entry.cron, zone), machine_zone=not entry.timezone, **rest)


def _machine_zone(name: str) -> tzinfo:
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except (KeyError, ValueError):
        raise ConfigError(
            f"This machine's time zone has no name such as Europe/Paris (see TZ). Give '{name}' a `timezone` "
            f"in {SCHEDULES_FILE}."
        ) from None
