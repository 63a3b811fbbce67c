"""Its `reactions`, its notifiers and their routing, as ours. An address or a token goes to .env."""

import re
from collections.abc import Mapping
from typing import Any, get_args

from pinard_core.config.reactions import Reactions
from pinard_core.features.importing.orchestrator.source import Part, given
from pinard_core.model.cards import Priority
from pinard_core.model.names import slug
from pinard_core.model.text import secrets_in

PRIORITIES: tuple[str, ...] = get_args(Priority)

_EVENTS = {
    "ci-failed": "pipeline_failed",
    "changes-requested": "review_comment",
    "bugbot-comments": "bot_comment",
    "merge-conflicts": "merge_conflict",
    "approved-and-green": "needs_approval",
    "pr-closed": "mr_closed",
    "agent-needs-input": "permission",
    "agent-exited": "session_lost",
    "agent-stuck": "session_warning",
}
_UNITS = {"s": 1, "m": 60, "h": 3600}

# By plugin: our key for its secret, how the variable's name ends, and its own keys for the same.
_SECRETS = {
    "slack": ("url_env", "WEBHOOK_URL", ("webhookUrl", "webhook", "url")),
    "discord": ("url_env", "WEBHOOK_URL", ("webhookUrl", "webhook", "url")),
    "webhook": ("url_env", "WEBHOOK_URL", ("url", "webhookUrl")),
    "openclaw": ("token_env", "HOOKS_TOKEN", ("token",)),
    "composio": ("key_env", "API_KEY", ("composioApiKey",)),
}
_PLUGINS = ("desktop", *_SECRETS)
_REFERENCE = re.compile(r"\$\{?([A-Z_][A-Z0-9_]*)\}?")


class Converter:
    """Converts `reactions` sections. The top's goes first: a project's are merged into it."""

    def __init__(self) -> None:
        self._green_at_top: tuple[bool | None, str] = (None, "")

    def settings(self, owner: Part) -> dict[str, Any]:
        section = owner.part("reactions")
        rows: dict[str, Any] = {}
        beside: dict[str, Any] = {}
        for name in section.names:
            if not (event := _EVENTS.get(name)):
                section.drop(name, "Pinard has no such event.")
                continue
            row = section.part(name)
            if event == "needs_approval":
                beside |= self._merging(row, at_top=not owner.key)
            if event == "session_warning" and not owner.key:
                beside |= given(stuck_seconds=_seconds(row, "threshold", row.text("threshold")) or None)
            rows[event] = _row(row, event)
        return beside | given(reactions=given(**rows))

    def _merging(self, row: Part, at_top: bool) -> dict[str, Any]:
        auto, action = row.flag("auto"), row.choice("action", ("notify", "auto-merge"))
        if auto is None and not action:
            return {}
        if at_top:
            self._green_at_top = auto, action
        auto, action = self._green_at_top[0] if auto is None else auto, action or self._green_at_top[1]
        if auto and action != "auto-merge":
            row.note(
                "auto", "It only notifies. To merge what an approver has approved, set `auto_merge: true`."
            )
        return {"auto_merge": action == "auto-merge" and auto is not False}


def _row(row: Part, event: str) -> dict[str, Any]:
    takes = type(getattr(Reactions(), event)).model_fields
    found = given(priority=row.choice("priority", PRIORITIES))
    if "message" in takes:
        found |= given(message=row.text("message"))
    after = row.text("escalateAfter") if "escalate_seconds" in takes else ""
    auto = row.flag("auto")
    if "retries" in takes:
        action = row.choice("action", ("send-to-agent", "notify"))
        found |= given(action="notify" if auto is False else action.removeprefix("send-to-"))
        if (retries := row.text("retries")) and not retries.isdecimal():
            row.refuse("retries", "Expected a whole number.")
        found |= given(retries=min((int(n) for n in (retries, after) if n.isdecimal()), default=None))
        after = "" if after.isdecimal() else after
    else:
        row.choice("action", ("notify",))
        if auto is False:
            row.note("auto", "Pinard always tells of this event. A notifier can leave it out.")
    if event == "bot_comment":
        # A review bot is heard only if it is listed.
        found["bots"] = ["cursor[bot]"]
    return found | given(escalate_seconds=_seconds(row, "escalateAfter", after))


def _seconds(row: Part, name: str, typed: str) -> int | None:
    if found := re.fullmatch(r"([0-9]{1,7}) *([smh])", typed, re.IGNORECASE):
        return int(found[1]) * _UNITS[found[2].lower()]
    if typed:
        row.note(name, "Pinard takes a time here, such as 90s, 30m or 2h.")
    return None


def convert(top: Part, taken: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """The `notifiers` section, and the variables for .env. None of those `taken` gets another value."""
    section, defaults, routing = top.part("notifiers"), top.part("defaults"), top.part("notificationRouting")
    usual = defaults.texts("notifiers")
    routes = {priority: usual if (own := routing.texts(priority)) is None else own for priority in PRIORITIES}
    unrouted = all(names is None for names in routes.values())
    converted: dict[str, Any] = {}
    variables: dict[str, str] = {}
    for name in dict.fromkeys([*section.names, *(name for names in routes.values() for name in names or ())]):
        own_keys = section.part(name)
        plugin = own_keys.text("plugin") or name
        priorities = [priority for priority, names in routes.items() if unrouted or name in (names or ())]
        destination = _destination(own_keys) if plugin == "composio" else {}
        if plugin not in _PLUGINS:
            section.drop(name, "Pinard has no such notifier. Its `apprise` reaches most services.")
        elif not priorities:
            section.drop(name, "No priority is routed to it.")
        elif plugin == "composio" and not destination:
            section.drop(name, "It names no channel or address to send to.")
        elif slug(name) in converted:
            section.refuse(name, f"This and another notifier would both be named {slug(name)}. Rename one.")
        else:
            converted[slug(name)] = given(
                plugin=plugin,
                priorities=priorities if len(priorities) < len(PRIORITIES) else None,
                url=_gateway(own_keys) if plugin == "openclaw" else None,
                **destination,
            ) | _secret(own_keys, slug(name), plugin, taken, variables)
    return converted, variables


def _destination(keys: Part) -> dict[str, Any]:
    """Where a Composio notifier sends, and as whom. Empty if it names no place."""
    app = keys.choice("defaultApp", ("slack", "discord", "gmail"))
    if not (
        to := keys.text("emailTo") if app == "gmail" else keys.text("channelId") or keys.text("channelName")
    ):
        return {}
    return given(app=app, to=to, user=keys.text("userId"), account=keys.text("connectedAccountId"))


def _gateway(keys: Part) -> str:
    if re.search(r"[@?$]", url := keys.text("url")):
        keys.note("url", "It may hold a secret. Set the notifier's `url` to the gateway's plain address.")
        return ""
    return url


def _secret(
    keys: Part, name: str, plugin: str, taken: Mapping[str, str], new: dict[str, str]
) -> dict[str, str]:
    if plugin not in _SECRETS:
        return {}
    option, ending, spellings = _SECRETS[plugin]
    key = next((spelling for spelling in spellings if spelling in keys.names), spellings[0])
    value = keys.text(key).strip()
    if (named := _REFERENCE.fullmatch(value)) and secrets_in({named[1]: ""}):
        return {option: named[1]}
    variable = re.sub(r"^WEBHOOK_(?=WEBHOOK)", "", f"{name.upper().replace('-', '_')}_{ending}")
    variable = f"_{variable}" if variable[0].isdigit() else variable
    if not value or "$" in value:
        keys.note(key, f"Put its value in .env, as {variable}.")
    elif {**taken, **new}.get(variable, value) != value:
        keys.note(key, f"{variable} already has another value, which this notifier will use.")
    else:
        new[variable] = value
    return {option: variable}
