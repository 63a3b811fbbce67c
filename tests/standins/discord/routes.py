"""The REST API. Each function is given the world, the request and its path's parts; None answers 204."""

from dataclasses import dataclass

from . import answers, limits, shapes
from .records import APP, BOT_USER, FORUM, GUILD, REPLY, TEXT, THREADS, Malformed, Refused, created, new_id
from .world import from_bot

ROUTES = {}
_MESSAGE = "/channels/{channel}/messages/{message}"
_ANSWER = f"/webhooks/{APP}/{{token}}/messages/{{message}}"


@dataclass
class Request:
    query: dict
    body: dict | list
    files: list


def route(verb, *paths):
    def register(function):
        ROUTES[function.__name__] = (verb, paths, function)
        return function

    return register


def _in_guild(world, guild):
    if guild != GUILD or not world.in_guild:
        raise Refused(404, 10004, "Unknown Guild")


def _awake(channel):
    if channel.archived:
        raise Refused(400, 50083, "Thread is archived")
    return channel


@route("GET", "/users/@me")
def get_me(world, request):
    return shapes.me()


@route("GET", "/applications/@me", "/oauth2/applications/@me")
def get_application(world, request):
    return shapes.application(world)


@route("GET", "/gateway")
def get_gateway(world, request):
    return {"url": world.gateway.url}


@route("GET", "/gateway/bot")
def get_bot_gateway(world, request):
    left = 1000 - len(world.gateway.identifies)
    starts = {"total": 1000, "remaining": left, "reset_after": 86_400_000, "max_concurrency": 1}
    return {"url": world.gateway.url, "shards": 1, "session_start_limit": starts}


@route("GET", "/users/@me/guilds")
def list_guilds(world, request):
    return [shapes.listed_guild(world)] if world.in_guild else []


@route("GET", "/guilds/{guild}")
def get_guild(world, request, guild):
    _in_guild(world, guild)
    return shapes.guild(world)


@route("GET", "/guilds/{guild}/roles")
def list_roles(world, request, guild):
    _in_guild(world, guild)
    return shapes.roles(world)


@route("GET", "/guilds/{guild}/channels")
def list_channels(world, request, guild):
    _in_guild(world, guild)
    return [shapes.channel(channel) for channel in world.text_channels()]


@route("GET", "/guilds/{guild}/threads/active")
def list_active_threads(world, request, guild):
    _in_guild(world, guild)
    return {"threads": [shapes.channel(c) for c in world.active_threads()], "members": [], "has_more": False}


@route("GET", "/guilds/{guild}/members/{user}")
def get_member(world, request, guild, user):
    _in_guild(world, guild)
    limits.require(user.isdecimal(), f"user_id {user!r} is not a snowflake")
    if user in world.outsiders:
        raise Refused(404, 10007, "Unknown Member")
    return shapes.member(user)


@route("GET", "/users/{user:[0-9]+}")
def get_user(world, request, user):
    return shapes.user(user)


@route("GET", "/channels/{channel}/thread-members/{user}")
def get_thread_member(world, request, channel, user):
    if user not in (world.channel(channel).members or ()):
        raise Refused(404, 10007, "Unknown Member")
    return {"id": channel, "user_id": user, "join_timestamp": created(channel), "flags": 0}


@route("POST", "/users/@me/channels")
def create_dm(world, request):
    return shapes.channel(world.channels[world.dm(str(request.body["recipient_id"]))])


_COMMANDS = (f"/applications/{APP}/commands", f"/applications/{APP}/guilds/{{guild}}/commands")


@route("GET", *_COMMANDS)
def list_commands(world, request, guild=None):
    return world.commands.get(guild, [])


@route("PUT", *_COMMANDS)
def set_commands(world, request, guild=None):
    if guild:
        _in_guild(world, guild)
    limits.length(request.body, "commands", 100)
    for command in request.body:
        (limits.check_command if command.get("type", 1) == 1 else limits.check_menu_command)(command)
    given = {"application_id": APP, "type": 1, "default_member_permissions": None}
    world.commands[guild] = [given | c | {"id": new_id(), "version": new_id()} for c in request.body]
    return world.commands[guild]


@route("GET", "/channels/{channel}")
def get_channel(world, request, channel):
    return shapes.channel(world.channel(channel))


@route("PATCH", "/channels/{channel}")
def update_thread(world, request, channel):
    thread, body = world.channel(channel), request.body
    limits.require(thread.kind in THREADS and body.keys() <= {"name", "archived"}, "unknown to the stand-in")
    if thread.locked:
        raise Refused(403, 160005, "Thread is locked")
    if body.get("archived") is not False:
        _awake(thread)
    limits.length(body.get("name", thread.name), "name", 100, 1)
    world.update_thread(thread, **body)
    return shapes.channel(thread)


@route("DELETE", "/channels/{channel}")
def delete_thread(world, request, channel):
    """Even a thread's creator needs the permission."""
    thread = world.channel(channel, "MANAGE_THREADS")
    limits.require(thread.kind in THREADS, "deleting a channel is unknown to the stand-in")
    world.delete_thread(thread)
    return shapes.channel(thread)


@route("POST", f"{_MESSAGE}/threads")
def create_thread(world, request, channel, message):
    root = world.message(world.channel(channel, "CREATE_PUBLIC_THREADS"), message)
    if root.channel.kind != TEXT:
        raise Refused(400, 50024, "Cannot execute action on this channel type")
    if root.thread:
        raise Refused(400, 160004, "A thread has already been created for this message")
    minutes = request.body.get("auto_archive_duration") or 1440
    limits.require(minutes in (60, 1440, 4320, 10080), f"{minutes} is not an auto_archive_duration")
    limits.length(request.body.get("name"), "name", 100, 1)
    return shapes.channel(world.open_thread(root, request.body["name"], minutes))


@route("POST", "/channels/{channel}/threads")
def create_forum_post(world, request, channel):
    forum, body = world.channel(channel, "SEND_MESSAGES"), request.body
    limits.require(forum.kind == FORUM, "a thread under no message is unknown to the stand-in")
    limits.length(body.get("name"), "name", 100, 1)
    first = world.post_in_forum(world.compose(from_bot(forum), body["message"], request.files), body["name"])
    return shapes.channel(first.thread) | {"message": shapes.message(world, first)}


@route("POST", "/channels/{channel}/messages")
def create_message(world, request, channel):
    body, place = request.body, world.channel(channel)
    needed = ["SEND_MESSAGES_IN_THREADS" if place.kind in THREADS else "SEND_MESSAGES"]
    needed += ["EMBED_LINKS"] * bool(body.get("embeds")) + ["ATTACH_FILES"] * bool(request.files)
    world.channel(channel, *needed)
    if place.kind == FORUM:
        raise Malformed("Cannot send messages in a non-text channel", 50008)
    if place.locked:
        raise Refused(403, 160005, "Thread is locked")
    nonce = {"nonce": body["nonce"]} if body.get("nonce") else {}
    limits.length(key := str(body.get("nonce") or ""), "nonce", 25)
    if not (key and body.get("enforce_nonce") and key in world.nonces):
        draft = from_bot(place, **_reply(world, place, body.get("message_reference")))
        world.nonces[key] = world.post(world.compose(draft, body, request.files), **nonce)
    return shapes.message(world, world.nonces[key]) | nonce


def _reply(world, channel, reference):
    if not reference:
        return {}
    world.channel(channel.id, "READ_MESSAGE_HISTORY")
    earlier = next((m for m in world.public(channel) if m.id == reference["message_id"]), None)
    if not earlier and reference.get("fail_if_not_exists", True):
        raise Refused(400, 50035, "Invalid Form Body: Unknown message")
    return {"type": REPLY, "reference": earlier} if earlier else {}


@route("GET", "/channels/{channel}/messages")
def list_messages(world, request, channel):
    """Newest first, whichever end the page is taken from. Without the permission it is empty, not refused."""
    place, query = world.channel(channel), request.query
    limit = int(query.get("limit", 50))
    limits.require(1 <= limit <= 100, "limit must be from 1 to 100")
    limits.require(query.keys() - {"limit"} in (set(), {"after"}, {"before"}), "give one of after and before")
    found = world.public(place) if "READ_MESSAGE_HISTORY" in world.granted(place) else []
    if "after" in query:
        page = [m for m in found if int(m.id) > int(query["after"])][:limit]
    else:
        page = [m for m in found if int(m.id) < int(query.get("before", 2**64))][-limit:]
    return [shapes.message(world, m, world.message_content) for m in reversed(page)]


@route("GET", _MESSAGE)
def get_message(world, request, channel, message):
    found = world.message(world.channel(channel, "READ_MESSAGE_HISTORY"), message)
    return shapes.message(world, found, world.message_content)


def _own(world, channel, message):
    found = world.message(_awake(world.channel(channel)), message)
    if found.user != BOT_USER:
        raise Malformed("Cannot edit a message authored by another user", 50005, 403)
    return found


@route("PATCH", _MESSAGE)
def update_message(world, request, channel, message):
    found = _own(world, channel, message)
    return shapes.message(world, world.edit(found, world.compose(found, request.body, request.files)))


@route("DELETE", _MESSAGE)
def delete_message(world, request, channel, message):
    world.delete(_own(world, channel, message))


@route("PUT", f"{_MESSAGE}/reactions/{{emoji}}/@me")
def add_reaction(world, request, channel, message, emoji):
    found = world.message(_awake(world.channel(channel, "ADD_REACTIONS", "READ_MESSAGE_HISTORY")), message)
    if emoji.isascii():
        raise Malformed("Unknown Emoji", 10014)
    if emoji not in found.reactions:
        found.reactions.append(emoji)


@route("DELETE", f"{_MESSAGE}/reactions/{{emoji}}/@me")
def remove_reaction(world, request, channel, message, emoji):
    found = world.message(_awake(world.channel(channel)), message)
    if emoji in found.reactions:
        found.reactions.remove(emoji)


@route("POST", "/interactions/{id}/{token}/callback")
def answer_interaction(world, request, id, token):
    receipt = answers.first(world, id, token, request.body, request.files)
    return receipt if request.query.get("with_response", "").lower() in ("1", "true") else None


@route("POST", f"/webhooks/{APP}/{{token}}")
def follow_up(world, request, token):
    interaction = answers.by_token(world, token)
    return shapes.message(world, answers.follow_up(world, interaction, request.body, request.files))


@route("GET", _ANSWER)
def get_answer(world, request, token, message):
    return shapes.message(world, answers.earlier(world, answers.by_token(world, token), message))


@route("PATCH", _ANSWER)
def update_answer(world, request, token, message):
    found = answers.earlier(world, answers.by_token(world, token), message)
    return shapes.message(world, answers.amend(world, found, request.body, request.files))


@route("DELETE", _ANSWER)
def delete_answer(world, request, token, message):
    world.delete(answers.earlier(world, answers.by_token(world, token), message))
