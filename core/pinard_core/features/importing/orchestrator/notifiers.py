"""Its notifiers and their routing, as ours. An address or a token goes to .env."""

import re
from collections.abc import Mapping
from typing import Any

from pinard_core.features.importing.orchestrator.reactions import PRIORITIES
from pinard_core.features.importing.orchestrator.source import Part, given
from pinard_core.model.names import slug
from pinard_core.model.text import secrets_in

# By plugin: our key for its secret, how the variable's name ends, and its own keys for the same.
_SECRETS = {
    "slack": ("url_env", "WEBHOOK_URL", ("webhookUrl", "webhook", "url")),
    "discord": ("url_env", "WEBHOOK_URL", ("webhookUrl", "webhook", "url")),
    "webhook": ("url_env", "WEBHOOK_URL", ("url", "webhookUrl")),
    "openclaw": ("token_env", "HOOKS_TOKEN", ("token",)),
}
_PLUGINS = ("desktop", *_SECRETS)
_REFERENCE = re.compile(r"\$\{?([A-Z_][A-Z0-9_]*)\}?")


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
        if plugin not in _PLUGINS:
            section.drop(name, "Pinard has no such notifier. Its `apprise` reaches most services.")
        elif not priorities:
            section.drop(name, "No priority is routed to it.")
        elif slug(name) in converted:
            section.refuse(name, f"This and another notifier would both be named {slug(name)}. Rename one.")
        else:
            converted[slug(name)] = given(
                plugin=plugin,
                priorities=priorities if len(priorities) < len(PRIORITIES) else None,
                url=_gateway(own_keys) if plugin == "openclaw" else None,
            ) | _secret(own_keys, slug(name), plugin, taken, variables)
    return converted, variables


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
