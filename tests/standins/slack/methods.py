"""The Web API's methods. Each takes the workspace and the arguments, and answers or raises `Refused`."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from .arguments import content, flag, metadata, number, structured, timestamp
from .limits import check_view
from .records import APP, APP_TOKEN, BOT, BOT_TOKEN, BOT_USER, TEAM, File, Malformed, Refused, View, with_ids

UPDATE_TEXT = 4000
TRIGGER_SECONDS = 3
# Slack may return fewer items than were asked for.
PAGE = 100
METHODS = {}

_CONTENT = "text blocks markdown_text parse link_names"
_PAGING = "cursor limit oldest latest inclusive include_all_metadata"


@dataclass
class Method:
    run: Callable
    required: list
    optional: list
    scope: str | None
    token: str
    takes_json: bool

    def __call__(self, workspace, token, args):
        if token != self.token:
            known = token in (BOT_TOKEN, APP_TOKEN)
            raise Refused("not_allowed_token_type" if known else "invalid_auth" if token else "not_authed")
        if self.scope:
            workspace.require_scope(self.scope)
        if missing := [key for key in self.required if not args.get(key)]:
            raise Malformed("invalid_arguments", f"missing required field: {missing}")
        # Bolt adds team_id to every call.
        if unknown := args.keys() - {*self.required, *self.optional, "team_id"}:
            raise Malformed("invalid_arguments", f"unknown to the stand-in: {sorted(unknown)}")
        return {"ok": True} | (self.run(workspace, args) or {})


def _method(name, required="", optional="", *, scope=None, token=BOT_TOKEN, takes_json=True):
    def register(run):
        METHODS[name] = Method(run, required.split(), optional.split(), scope, token, takes_json)
        return run

    return register


def _is_user(name):
    return re.fullmatch(r"[UW][A-Z0-9]+", name)


def _message(workspace, args, key="ts", error="message_not_found"):
    message = workspace.lookup(workspace.joined_channel(args["channel"]).id, timestamp(args, key))
    if message is None:
        raise Refused(error)
    return message


def _own_message(workspace, args, error):
    message = _message(workspace, args)
    if message.user != BOT_USER:
        raise Refused(error)
    return message


def _open_thread(workspace, channel, args):
    thread_ts = timestamp(args, "thread_ts")
    if (root := thread_ts and workspace.lookup(channel.id, thread_ts)) and root.locked:
        raise Refused("restricted_action_thread_locked")
    return thread_ts


def permalink(workspace, message):
    thread = f"?thread_ts={message.thread_ts}&cid={message.channel}" if message.thread_ts else ""
    return f"{workspace.origin}/archives/{message.channel}/p{message.ts.replace('.', '')}{thread}"


@_method("auth.test")
def _auth_test(workspace, args):
    return {
        "url": workspace.origin,
        "team": "Team",
        "user": "pinard",
        "team_id": TEAM,
        "user_id": BOT_USER,
        "bot_id": BOT,
    }


@_method("bots.info", "bot", scope="users:read", takes_json=False)
def _bot_info(workspace, args):
    if (id := args["bot"]) not in workspace.bots:
        raise Refused("bot_not_found")
    ours = {"app_id": APP, "user_id": BOT_USER} if id == BOT else {}
    return {"bot": {"id": id, "deleted": False, "name": workspace.bots[id], **ours}}


@_method("apps.connections.open", token=APP_TOKEN)
def _open_connection(workspace, args):
    return {"url": f"ws{workspace.origin.removeprefix('http')}/link?ticket={workspace.sockets.ticket()}"}


@_method(
    "chat.postMessage",
    "channel",
    f"{_CONTENT} thread_ts metadata mrkdwn unfurl_links unfurl_media",
    scope="chat:write",
)
def _post(workspace, args):
    target = args["channel"]
    channel = workspace.joined_channel(workspace.dm(target) if _is_user(target) else target)
    message = workspace.post(
        channel.id, BOT_USER, _open_thread(workspace, channel, args), metadata=metadata(args), **content(args)
    )
    return {"channel": channel.id, "ts": message.ts, "message": message.wire()}


@_method("chat.postEphemeral", "channel user", f"{_CONTENT} thread_ts", scope="chat:write")
def _post_ephemeral(workspace, args):
    channel = workspace.joined_channel(args["channel"])
    if not _is_user(args["user"]):
        raise Refused("user_not_in_channel")
    message = workspace.post(
        channel.id, BOT_USER, timestamp(args, "thread_ts"), only_for=args["user"], **content(args)
    )
    return {"message_ts": message.ts}


@_method("chat.update", "channel ts", f"{_CONTENT} metadata", scope="chat:write")
def _update(workspace, args):
    message = _own_message(workspace, args, "cant_update_message")
    fields = content(args)
    if len(fields["raw_text"]) > UPDATE_TEXT:
        raise Malformed("msg_too_long", f"text is over {UPDATE_TEXT} characters")
    if "metadata" in args:
        fields["metadata"] = metadata(args)
    workspace.edit(message, **fields)
    return {"channel": message.channel, "ts": message.ts, "text": message.raw_text, "message": message.wire()}


@_method("chat.delete", "channel ts", scope="chat:write")
def _delete(workspace, args):
    message = _own_message(workspace, args, "cant_delete_message")
    workspace.delete(message)
    return {"channel": message.channel, "ts": message.ts}


@_method("chat.getPermalink", "channel message_ts", takes_json=False)
def _permalink(workspace, args):
    message = _message(workspace, args, "message_ts")
    return {"channel": message.channel, "permalink": permalink(workspace, message)}


@_method(
    "agents.sessions.setStatus", "status channel_id thread_ts", "title initiator_user_id", scope="chat:write"
)
def _set_status(workspace, args):
    if "assistant:write" not in workspace.scopes:
        raise Refused("not_authorized")
    if args["status"] not in ("active", "processing", "suspended", "closed"):
        raise Malformed("invalid_status", f"{args['status']!r} is not a status")
    if len(args.get("title", "")) > 200:
        raise Malformed("invalid_arguments", "a title has at most 200 characters")
    root = _message(workspace, args | {"channel": args["channel_id"]}, "thread_ts", "thread_not_found")
    workspace.statuses.setdefault(root.ts, []).append(args["status"])
    return {"status": args["status"]}


@_method("reactions.add", "channel timestamp name", scope="reactions:write")
def _react(workspace, args):
    message = _message(workspace, args, "timestamp")
    if not re.fullmatch(r"[a-z0-9_+'-]+", args["name"]):
        raise Malformed("invalid_name", f"{args['name']!r} is not an emoji's name")
    if args["name"] in message.reactions:
        raise Refused("already_reacted")
    message.reactions.append(args["name"])


@_method("reactions.remove", "channel timestamp name", scope="reactions:write")
def _unreact(workspace, args):
    message = _message(workspace, args, "timestamp")
    if args["name"] not in message.reactions:
        raise Refused("no_reaction")
    message.reactions.remove(args["name"])


def _in_range(messages, args):
    oldest = Decimal(timestamp(args, "oldest") or 0)
    latest = Decimal(timestamp(args, "latest") or "Infinity")
    ends = (oldest, latest) if flag(args, "inclusive") else ()
    return [m for m in messages if oldest < Decimal(m.ts) < latest or Decimal(m.ts) in ends]


def _page(name, items, args, wire=lambda item: item, id=lambda item: item):
    cursors = [f"next:{id(item)}" for item in items]
    cursor = args.get("cursor")
    if cursor and cursor not in cursors:
        raise Malformed("invalid_cursor", f"{cursor!r} is not from this listing")
    start = cursors.index(cursor) if cursor else 0
    end = start + min(number(args, "limit") or PAGE, PAGE)
    more = {"response_metadata": {"next_cursor": cursors[end]}} if end < len(items) else {}
    return {name: [wire(item) for item in items[start:end]], "has_more": bool(more), **more}


def _messages(workspace, messages, args):
    return _page("messages", messages, args, lambda m: _listed(workspace, m, args), lambda m: m.ts)


def _listed(workspace, message, args):
    wire = message.wire(metadata=flag(args, "include_all_metadata"))
    if not message.thread_ts and (replies := workspace.replies(message)):
        wire |= {"thread_ts": message.ts, "reply_count": len(replies), "latest_reply": replies[-1].ts}
    return wire


def _readable(workspace, args):
    channel = workspace.joined_channel(args["channel"])
    workspace.require_scope(f"{channel.family}:history")
    return channel


@_method("conversations.history", "channel", _PAGING)
def _history(workspace, args):
    top = [m for m in reversed(workspace.public(_readable(workspace, args).id)) if not m.thread_ts]
    return _messages(workspace, _in_range(top, args), args)


@_method("conversations.replies", "channel ts", _PAGING, takes_json=False)
def _replies(workspace, args):
    _readable(workspace, args)
    root = _message(workspace, args, error="thread_not_found")
    # The root comes first, whatever the range.
    return _messages(workspace, [root, *_in_range(workspace.replies(root), args)], args)


def _described(workspace, args):
    channel = workspace.visible_channel(args["channel"])
    workspace.require_scope(f"{channel.family}:read")
    return channel


def _channel_wire(channel):
    if channel.kind == "im":
        details = {"is_im": True, "user": f"U{channel.id[1:]}"}
    else:
        details = {
            "is_im": False,
            "is_mpim": channel.kind == "mpim",
            "name": channel.name,
            "is_private": channel.kind != "channel",
            "is_member": channel.member,
            "is_ext_shared": channel.shared,
        }
    return {"id": channel.id, "is_archived": False, **details}


@_method("conversations.info", "channel", "include_locale include_num_members", takes_json=False)
def _channel_info(workspace, args):
    return {"channel": _channel_wire(_described(workspace, args))}


@_method("conversations.members", "channel", "cursor limit", takes_json=False)
def _members(workspace, args):
    return _page("members", sorted(_described(workspace, args).people), args)


@_method("users.conversations", "types", "cursor limit", scope="im:read", takes_json=False)
def _conversations(workspace, args):
    if args["types"] != "im":
        raise Malformed("invalid_types", "the stand-in lists only direct messages")
    direct = [channel for channel in workspace.channels.values() if channel.kind == "im" and channel.member]
    return _page("channels", direct, args, _channel_wire, lambda channel: channel.id)


@_method("users.info", "user", "include_locale", scope="users:read", takes_json=False)
def _user_info(workspace, args):
    user = args["user"]
    if not _is_user(user):
        raise Refused("user_not_found")
    name = user[1:].lstrip("0").lower()
    profile = {"display_name": name, "real_name": name.title()}
    details = {"name": name, "real_name": name.title(), "is_bot": user == BOT_USER, "profile": profile}
    return {
        "user": {"id": user, "team_id": TEAM, "deleted": False, **details} | workspace.users.get(user, {})
    }


@_method("views.open", "trigger_id view")
def _open_view(workspace, args):
    body, trigger = structured(args, "view"), args["trigger_id"]
    check_view(body)
    if body["type"] != "modal":
        raise Malformed("invalid_arguments", "only a modal can be opened")
    if trigger not in workspace.triggers:
        raise Malformed("invalid_trigger_id", "Slack never gave this trigger")
    if workspace.triggers[trigger] is None:
        raise Malformed("exchanged_trigger_id", "a trigger works once")
    user, given_at = workspace.triggers[trigger]
    if time.monotonic() - given_at > TRIGGER_SECONDS:
        raise Refused("expired_trigger_id")
    workspace.triggers[trigger] = None
    with_ids(body["blocks"])
    workspace.views.append(view := View(user, body))
    return {"view": view.wire()}


@_method("views.publish", "user_id view")
def _publish_view(workspace, args):
    body, user = structured(args, "view"), args["user_id"]
    check_view(body)
    if body["type"] != "home" or not _is_user(user):
        raise Malformed("invalid_arguments", "only a Home tab can be published, and only for a user")
    if not workspace.manifest["features"]["app_home"]["home_tab_enabled"]:
        raise Refused("not_enabled")
    with_ids(body["blocks"])
    workspace.homes[user] = view = View(user, body)
    return {"view": view.wire()}


@_method(
    "files.getUploadURLExternal",
    "filename length",
    "alt_txt snippet_type",
    scope="files:write",
    takes_json=False,
)
def _begin_upload(workspace, args):
    if not number(args, "length"):
        raise Malformed("invalid_arguments", "a file cannot be empty")
    file = File(args["filename"], None, workspace.origin)
    workspace.files[file.id] = file
    return {"file_id": file.id, "upload_url": f"{workspace.origin}/upload/{file.id}"}


@_method("files.completeUploadExternal", "files", "channel_id thread_ts initial_comment", scope="files:write")
def _complete_upload(workspace, args):
    channel = args.get("channel_id") and workspace.joined_channel(args["channel_id"])
    thread_ts, files = channel and _open_thread(workspace, channel, args), []
    for entry in structured(args, "files"):
        file = workspace.files.get(entry.get("id"))
        if file is None or file.content is None or file in workspace.uploads:
            raise Malformed("file_not_found", f"{entry} is not an upload that waits to be completed")
        file.title = entry.get("title", "")
        files.append(file)
    workspace.uploads.extend(files)
    if channel:
        text = args.get("initial_comment", "")
        share = partial(workspace.post, channel.id, BOT_USER, thread_ts, raw_text=text, files=files)
        # Slack answers before it has scanned the file, and shows it afterwards.
        if workspace.share_seconds:
            asyncio.get_running_loop().call_later(workspace.share_seconds, share)
        else:
            share()
    return {"files": [file.wire() for file in files]}


def _file(workspace, args):
    if args["file"] not in workspace.files:
        raise Refused("file_not_found")
    return workspace.files[args["file"]]


@_method("files.info", "file", scope="files:read", takes_json=False)
def _file_info(workspace, args):
    return {"file": _file(workspace, args).wire()}


@_method("files.delete", "file", scope="files:write")
def _delete_file(workspace, args):
    if (file := _file(workspace, args)) not in workspace.uploads:
        raise Refused("cant_delete_file")
    workspace.uploads.remove(file)
    del workspace.files[file.id]
