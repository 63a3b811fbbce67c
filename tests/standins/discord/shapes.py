"""Records as Discord sends them."""

import mimetypes
import re
from urllib.parse import quote

from .records import APP, BOT_ROLE, BOT_USER, DM, GUILD, OTHER_BOT, OWNER, THREADS, WEBHOOK, bits, created

MESSAGE_CONTENT_LIMITED = 1 << 19
_BOTS = (BOT_USER, OTHER_BOT, WEBHOOK)
_READING = bits(["VIEW_CHANNEL", "READ_MESSAGE_HISTORY"])
_VIEW = bits(["VIEW_CHANNEL"])


def _nulls(names):
    return dict.fromkeys(names.split())


def user(id, name=None):
    name = name or ("pinard" if id == BOT_USER else f"user{id}")
    fields = {"id": id, "username": name, "discriminator": "0", "public_flags": 0, "flags": 0}
    return fields | _nulls("avatar global_name primary_guild") | ({"bot": True} if id in _BOTS else {})


def me():
    return user(BOT_USER) | {"mfa_enabled": False, "locale": "en-US", "verified": True}


def member(id):
    return _nulls("avatar banner communication_disabled_until nick premium_since") | {
        "user": user(id),
        "roles": [BOT_ROLE] if id == BOT_USER else [],
        "joined_at": created(GUILD),
        "flags": 0,
        **dict.fromkeys(["pending", "mute", "deaf"], False),
    }


def application(world):
    flags = MESSAGE_CONTENT_LIMITED if world.message_content else 0
    return _nulls("icon type team interactions_endpoint_url role_connections_verification_url") | {
        "id": APP,
        "name": "Pinard",
        "description": "",
        "verify_key": "0" * 64,
        "flags": flags,
        "flags_new": str(flags),
        "bot": user(BOT_USER),
        "bot_public": False,
        "bot_require_code_grant": False,
        "owner": user(OWNER),
        "redirect_uris": [],
        "eligible_oauth2_scopes": [],
        "explicit_content_filter": 0,
        "approximate_guild_count": int(world.in_guild),
        "approximate_user_install_count": 0,
        "approximate_user_authorization_count": 0,
    }


def roles(world):
    common = _nulls("icon unicode_emoji") | {"color": 0, "flags": 0, "hoist": False, "mentionable": False}
    common["colors"] = {"primary_color": 0, "secondary_color": None, "tertiary_color": None}
    own = {"id": BOT_ROLE, "name": "Pinard", "permissions": bits(world.permissions), "tags": {"bot_id": APP}}
    return [
        common | {"id": GUILD, "name": "@everyone", "permissions": _READING, "position": 0, "managed": False},
        common | own | {"position": 1, "managed": True},
    ]


def listed_guild(world):
    fields = {"id": GUILD, "name": "Team", "owner": False, "permissions": bits(world.permissions)}
    return fields | _nulls("icon banner") | {"features": []}


def guild(world):
    unset = """icon description home_header splash discovery_splash banner application_id afk_channel_id
        system_channel_id widget_channel_id max_presences vanity_url_code rules_channel_id
        safety_alerts_channel_id public_updates_channel_id incidents_data"""
    zero = """system_channel_flags verification_level default_message_notifications mfa_level nsfw_level
        explicit_content_filter max_stage_video_channel_users max_video_channel_users premium_tier
        premium_subscription_count"""
    return {
        **_nulls(unset),
        **dict.fromkeys(zero.split(), 0),
        **dict.fromkeys(["widget_enabled", "premium_progress_bar_enabled", "nsfw"], False),
        **{name: [] for name in ("features", "emojis", "stickers")},
        "id": GUILD,
        "name": "Team",
        "owner_id": OWNER,
        "region": "deprecated",
        "afk_timeout": 300,
        "max_members": 500_000,
        "preferred_locale": "en-US",
        "roles": roles(world),
    }


def joined_guild(world):
    """As in GUILD_CREATE, which leaves archived threads out."""
    return guild(world) | {
        "unavailable": False,
        "large": False,
        "joined_at": created(GUILD),
        "member_count": 2,
        "members": [member(BOT_USER)],
        "channels": [channel(c) for c in world.text_channels()],
        "threads": [channel(c) for c in world.active_threads()],
    }


def channel(it):
    common = {"id": it.id, "type": it.kind, "flags": 0}
    if it.kind == DM:
        return common | {"recipients": [user(it.recipient)]}
    common |= {"guild_id": GUILD, "name": it.name}
    if it.kind not in THREADS:
        return common | {"position": 0, "parent_id": None, "permission_overwrites": _overwrites(it)}
    return common | {
        "parent_id": it.parent.id,
        "owner_id": it.owner,
        **dict.fromkeys(["message_count", "member_count", "total_message_sent", "rate_limit_per_user"], 0),
        "thread_metadata": {
            "archived": it.archived,
            "locked": it.locked,
            "archive_timestamp": created(it.id),
            "auto_archive_duration": it.archive_minutes,
        },
    }


def _overwrites(channel):
    found = [{"id": BOT_ROLE, "type": 0, "allow": "0", "deny": bits(channel.deny)}] if channel.deny else []
    if channel.members is None:
        return found
    let_in = [{"id": id, "type": 1, "allow": _VIEW, "deny": "0"} for id in (BOT_USER, *channel.members)]
    return [*found, *let_in, {"id": GUILD, "type": 0, "allow": "0", "deny": _VIEW}]


def attachment(world, file):
    url = f"{world.origin}/attachments/{file.id}/{quote(file.name)}"
    kind = mimetypes.guess_type(file.name)[0]
    fields = {"id": file.id, "filename": file.name, "size": len(file.content), "url": url, "proxy_url": url}
    return fields | ({"content_type": kind} if kind else {})


def _reaction(emoji):
    counts = {"count": 1, "count_details": {"burst": 0, "normal": 1}, "burst_colors": []}
    return counts | {"emoji": {"id": None, "name": emoji}, "me": True, "me_burst": False}


def _body(world, it, readable=True):
    """The fields that a forward's snapshot has too."""
    return {
        "type": it.type,
        "content": it.content if readable else "",
        "attachments": [attachment(world, file) for file in it.files if readable],
        "embeds": [{"type": "rich"} | embed for embed in it.embeds if readable],
        "components": it.components if readable else [],
        "mentions": [user(id) for id in _mentioned(it)],
        "mention_roles": re.findall(r"<@&(\d+)>", it.content),
        "timestamp": created(it.id),
        "edited_timestamp": created(it.id) if it.edits else None,
        "flags": it.flags | (1 << 5 if it.thread else 0) | (1 << 14 if it.forward else 0),
    }


def _mentioned(it):
    typed = re.findall(r"<@!?(\d+)>", it.content)
    return dict.fromkeys([*typed, it.reference.user] if it.calls_author else typed)


def _reference(it, kind):
    where = {"channel_id": it.channel.id} | ({} if it.channel.kind == DM else {"guild_id": GUILD})
    return {"message_reference": {"type": kind, "message_id": it.id} | where}


def message(world, it, with_content=True, *, nested=False):
    """It has no nonce: Discord gives that back once, and does not keep it."""
    readable = with_content or it.channel.kind == DM or BOT_USER in (it.user, *_mentioned(it))
    shape = _body(world, it, readable) | {
        "id": it.id,
        "channel_id": it.channel.id,
        "author": user(it.user, it.name),
        **dict.fromkeys(["pinned", "mention_everyone", "tts"], False),
        **({"webhook_id": WEBHOOK} if it.user == WEBHOOK else {}),
        **({"reactions": [_reaction(emoji) for emoji in it.reactions]} if it.reactions else {}),
        **({"thread": channel(it.thread)} if it.thread else {}),
        **{name: value for name, value in it.extra.items() if readable or name != "poll"},
    }
    if it.forward:
        snapshots = [{"message": _body(world, it.forward, readable)}]
        shape |= _reference(it.forward, 1) | {"message_snapshots": snapshots}
    if earlier := it.reference:
        shape |= _reference(earlier, 0)
        if not nested:
            there = earlier in world.messages
            shape["referenced_message"] = (
                message(world, earlier, with_content, nested=True) if there else None
            )
    return shape
