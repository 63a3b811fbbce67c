"""An alert's card, and watches in words."""

from collections.abc import Collection

from pinard_core.features.watches.model import Alert, Investigate
from pinard_core.model.cards import Button, Card, Part, Tone
from pinard_core.model.sessions import Origin
from pinard_core.model.text import first_few, plural
from pinard_core.model.watches import Watch

_MOST_LISTED = 20


def alert_card(alert: Alert) -> Card:
    if alert.cap:
        return _card(
            f"This channel reached its cap of {plural(alert.cap, 'new alert')} an hour for {alert.vigne}, "
            f"so I passed over {plural(alert.count, 'message')}. Mention me under one to have it looked at.",
            tone="attention",
        )
    seen = f"Seen {alert.count} times" if alert.count > 1 else ""
    if alert.session:
        return _card(f"An investigation in {alert.vigne} was started by {alert.started_by}.", seen)
    if alert.over:
        return _card("This offer has expired. Mention me here to have the alert looked at.", seen)
    why = f"I did not start by myself. {alert.not_started}\n" if alert.not_started else ""
    button = Button(label="Investigate", action=f"{Investigate.verb}:{alert.id}", tone="good")
    return _card(f"{why}An agent can look into this in {alert.vigne}.", seen).but(buttons=(button,))


def describe(watch: Watch) -> str:
    words = " or ".join(" and ".join(f"“{word}”" for word in each.split()) for each in watch.match)
    which = f"messages from {watch.bot or 'any bot'}" + (f" with {words}" if words else "")
    action = "start an agent by myself, if it is confined" if watch.start else "offer Investigate"
    return f"{watch.vigne}: under {which}, I {action}, up to {plural(watch.per_hour, 'time')} an hour."


def listing(watches: Collection[Watch], channel: Origin) -> str:
    """This channel's watches in full. Of other channels, which may be private, only the ids."""
    here = [describe(watch) for watch in watches if watch.place == channel]
    others = {f"{w.place.surface}:{w.place.channel}": None for w in watches if w.place != channel}
    lines = [
        *(here or ["This channel is not watched."]),
        f"Watched elsewhere: {', '.join(first_few(list(others), _MOST_LISTED))}" if others else "",
        "To stop, type: watch off" if here else "To start, type: watch PROJECT WORDS",
    ]
    return "\n".join(filter(None, lines))


def _card(text: str, footer: str = "", tone: Tone = "neutral") -> Card:
    return Card(tone=tone, parts=(Part(text=text),), footer=footer)
