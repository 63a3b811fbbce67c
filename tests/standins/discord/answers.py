"""The bot's answers to interactions: the first within 3 s, and later ones while the token lasts."""

import time

from . import limits, shapes
from .records import EPHEMERAL, LOADING, Form, Malformed, Refused
from .world import from_bot

ACK_SECONDS, TOKEN_SECONDS = 3, 15 * 60
COMMAND, COMPONENT, AUTOCOMPLETE, FORM = 2, 3, 4, 5
MESSAGE, THINKING, DEFERRED_UPDATE, UPDATE, CHOICES, OPEN_FORM = 4, 5, 6, 7, 8, 9
_USER_MENTIONS = {"parse": ["users"]}


def _allowed(interaction):
    if interaction.type == AUTOCOMPLETE:
        return {CHOICES}
    updates = {DEFERRED_UPDATE, UPDATE} if interaction.message else set()
    return {MESSAGE, THINKING} | updates | (set() if interaction.type == FORM else {OPEN_FORM})


def _blank(interaction, data):
    flags = (data.get("flags") or 0) & EPHEMERAL
    return from_bot(interaction.channel, flags=flags, only_for=interaction.user if flags else None)


def first(world, id, token, body, files):
    interaction = world.interactions.get(token)
    if interaction and interaction.response:
        raise Malformed("Interaction has already been acknowledged.", 40060)
    if not interaction or interaction.id != id or time.monotonic() - interaction.sent_at > ACK_SECONDS:
        raise Refused(404, 10062, "Unknown interaction")
    kind, data = body.get("type"), body.get("data") or {}
    limits.require(kind in _allowed(interaction), f"type {kind} cannot answer one of type {interaction.type}")
    if kind == MESSAGE:
        interaction.original = world.post(
            world.compose(_blank(interaction, data), data, files, _USER_MENTIONS)
        )
    elif kind == THINKING:
        interaction.original = _blank(interaction, data)
        interaction.original.flags |= LOADING
        world.post(interaction.original)
    elif kind == CHOICES:
        limits.check_choices(data["choices"])
    elif kind == OPEN_FORM:
        limits.check_form(data)
        world.forms.append(Form(interaction, data))
    else:
        interaction.original = interaction.message
        if kind == UPDATE:
            amend(world, interaction.message, data, files)
    interaction.response, interaction.ack_delay = body, time.monotonic() - interaction.sent_at
    interaction.answered.set()
    return _receipt(world, interaction, kind)


def _receipt(world, interaction, kind):
    receipt = {"interaction": {"id": interaction.id, "type": interaction.type}}
    if original := interaction.original:
        receipt["interaction"] |= {
            "response_message_id": original.id,
            "response_message_loading": kind == THINKING,
            "response_message_ephemeral": bool(original.only_for),
        }
    if kind in (MESSAGE, UPDATE):
        receipt["resource"] = {"type": kind, "message": shapes.message(world, original)}
    return receipt


def by_token(world, token):
    interaction = world.interactions.get(token)
    if not interaction or not interaction.response:
        raise Refused(404, 10015, "Unknown Webhook")
    if interaction.expired or time.monotonic() - interaction.sent_at > TOKEN_SECONDS:
        raise Refused(401, 50027, "Invalid Webhook Token")
    return interaction


def follow_up(world, interaction, body, files):
    original = interaction.original
    # The first follow-up takes the place of "thinking", and stays as private or as public as that was.
    if original and original.flags & LOADING and original in world.messages:
        return amend(world, original, body, files)
    return world.post(world.compose(_blank(interaction, body), body, files, _USER_MENTIONS))


def earlier(world, interaction, id):
    found = (
        interaction.original if id == "@original" else next((m for m in world.messages if m.id == id), None)
    )
    if found not in world.messages:
        raise Refused(404, 10008, "Unknown Message")
    return found


def amend(world, message, body, files):
    draft = world.compose(message, body, files, _USER_MENTIONS)
    draft.flags = draft.flags & ~(LOADING | EPHEMERAL) | message.flags & EPHEMERAL
    return world.edit(message, draft)
