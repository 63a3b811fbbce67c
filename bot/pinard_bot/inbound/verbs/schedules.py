"""`schedules` and `schedule …` in chat."""

import re
from collections.abc import Collection
from typing import Any, cast, get_args

from pinard_bot.model.grammar import Request
from pinard_core.config.cron import QUOTES
from pinard_core.config.schedule import Action
from pinard_core.features.schedules.model import ChangeSchedule, ScheduleState, outlook
from pinard_core.model.cards import Card, Part
from pinard_core.model.errors import UsageError
from pinard_core.model.names import nearest, pick
from pinard_core.model.roles import Speaker
from pinard_core.model.text import clip, headline, plural

_ADD = 'schedule add NAME PROJECT "CRON" PROMPT'
_MOST_SHOWN = 20
_FLAGS = ("timezone", "agent", "model", "parcelle", "once")
_DASHES = r"(?:--|[—–]-?)"
_FLAG = rf"{_DASHES}(?:once|(?P<name>timezone|agent|model|parcelle)(?:=|\s+)(?P<value>\S+))"
_LEADING_FLAG = re.compile(rf"\s*{_FLAG}(?!\S)", re.IGNORECASE)
_TRAILING_FLAG = re.compile(rf"\s{_FLAG}\Z", re.IGNORECASE)
# The end of a prompt is enough to find a flag in, however long the prompt is.
_FLAG_CHARACTERS = 200
_WORD = re.compile(r"\s*(\S+)")
_CRON = re.compile(rf"\s*([{QUOTES}]+[^{QUOTES}]+[{QUOTES}]+|@\w+|(?:\S+\s+){{4}}\S+)[,:]?")


def command_of(request: Request, id: str, speaker: Speaker) -> ChangeSchedule:
    action = cast(Action, pick("action", request.option, get_args(Action)))
    if action != "add" and request.text.strip():
        unexpected = clip(request.text.strip(), 40)
        raise UsageError(f"I did not expect '{unexpected}'. Type: schedule {action} NAME")
    fields = _new_schedule(request.text) if action == "add" else {}
    return ChangeSchedule(id=id, speaker=speaker, action=action, name=request.target, **fields)


def schedules_card(states: Collection[ScheduleState]) -> Card:
    ordered = sorted(states, key=lambda s: (s.next_run.timestamp() if s.next_run else float("inf"), s.id))
    lines = [
        f"{state.name}: {headline(state.title, 60)}\n"
        + " · ".join(filter(None, (outlook(state), state.cron, state.timezone, state.project)))
        for state in ordered[:_MOST_SHOWN]
    ]
    if len(ordered) > _MOST_SHOWN:
        lines.append(f"And {len(ordered) - _MOST_SHOWN} more, which `pinard schedules` lists.")
    return Card(
        title=plural(len(states), "schedule") if states else "No schedules",
        parts=(Part(text="\n\n".join(lines) or f"An admin can add one with: {_ADD}"),),
    )


def _new_schedule(text: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, pattern in (("project", _WORD), ("cron", _CRON)):
        if not (found := pattern.match(text := _without_flags(text, fields))):
            raise UsageError(f"The {key} is missing. Type: {_ADD}")
        fields[key], text = found[1].strip(QUOTES), text[found.end() :]
    text = _without_flags(text, fields).strip()
    while flag := _TRAILING_FLAG.search(text, max(0, len(text) - _FLAG_CHARACTERS)):
        _note(flag, fields)
        text = text[: flag.start()].rstrip()
    if (slip := re.match(rf"{_DASHES}(\w+)", text)) and (meant := nearest(slip[1], _FLAGS)):
        raise UsageError(f"I did not understand '--{clip(slip[1], 40)}'. Did you mean '--{meant}'?")
    return fields | {"prompt": text}


def _without_flags(text: str, fields: dict[str, Any]) -> str:
    while flag := _LEADING_FLAG.match(text):
        _note(flag, fields)
        text = text[flag.end() :]
    return text


def _note(flag: re.Match[str], fields: dict[str, Any]) -> None:
    fields |= {flag["name"].lower(): flag["value"].strip(QUOTES)} if flag["name"] else {"once": True}
