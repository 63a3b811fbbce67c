"""What a `watch` command changes in vignes.yaml."""

import re

from pinard_core.config.watches import WatchSettings
from pinard_core.features.people.model import Plan
from pinard_core.features.watches.model import ChangeWatch, channel_of
from pinard_core.features.watches.views import describe
from pinard_core.model.chats import chats, is_direct
from pinard_core.model.errors import UsageError
from pinard_core.model.names import pick
from pinard_core.model.roles import Directory
from pinard_core.model.text import clip
from pinard_core.model.watches import Watch, alternatives

_OFF = ("off", "stop", "none")
_OPTION = re.compile(r"(?<!\S)(?:--|[—–])[A-Za-z]\S*")


def plan_watch(directory: Directory, command: ChangeWatch) -> Plan:
    place = channel_of(command.origin)
    if place.surface not in chats() or not place.channel or is_direct(place):
        titles = " or ".join(chat.title for chat in chats().values())
        raise UsageError(f"Only a channel can be watched. Type this there, in {titles}.")
    key = ("chat", place.surface, "watch", place.channel)
    watched = [watch.vigne for watch in directory.watches if watch.place == place]
    first, rest = command.vigne, command.match.strip()
    if first.lower() in _OFF and first not in directory.vignes:
        return _stop(key, watched, [pick("project", rest, directory.vignes)] if rest else watched)
    vigne = pick("project", first, directory.vignes)
    if rest.lower() in _OFF:
        return _stop(key, watched, [vigne])
    settings = _settings(command)
    watch = Watch(place=place, vigne=vigne, **dict(settings))
    saved = settings.model_dump(mode="json", exclude_defaults=True)
    head = "That replaces this channel's watch for" if vigne in watched else "Watching this channel for"
    return Plan(f"{head} {describe(watch)}\nPinard must be in the channel.", {(*key, vigne): saved})


def _settings(command: ChangeWatch) -> WatchSettings:
    if option := _OPTION.search(command.match):
        # Taken as a word, it would make the watch match nothing.
        raise UsageError(
            f"I did not expect '{clip(option[0], 40)}' among the words. Put options before them, as in: "
            'watch PROJECT --bot "NAME" --start --per-hour 5 WORDS'
        )
    try:
        match = alternatives(command.match)
    except ValueError as error:
        raise UsageError(f"{error}.") from None
    return WatchSettings(match=match, bot=command.bot, start=command.start, per_hour=command.per_hour)


def _stop(key: tuple[str, ...], watched: list[str], stopped: list[str]) -> Plan:
    if not (stopped := [vigne for vigne in stopped if vigne in watched]):
        return Plan("There was no such watch in this channel.")
    gone = key if stopped == watched else (*key, stopped[0])
    return Plan(f"Stopped watching this channel for {', '.join(stopped)}.", {gone: None})
