"""Checks each notifier against its plugin. A pasted secret may be the mistake, so few messages quote."""

import re
from typing import Any

from pinard_core.config.document import Document, Key
from pinard_core.config.plugins import NotifierSettings, Plugins
from pinard_core.config.validation import check_options
from pinard_core.model.names import unknown
from pinard_core.model.notifications import priorities
from pinard_core.model.text import secrets_in
from pinard_core.plugins import registry

_KEEP_OUT = "Put an address or a secret in .env, and give only the variable's name here"


def check_notifier(document: Document, key: Key, section: object, plugins: Plugins) -> None:
    """Raises PinardError if its plugin cannot be imported."""
    if isinstance(section, dict | None):
        _check_variables(document, key, section or {})
        _check_notifier_options(document, key, section or {}, plugins)
    else:
        document.refuse(key, f"Expected keys such as `plugin` and `url_env`. {_KEEP_OUT}, as `url_env`.")
        document.remove(key)


def check_filters(document: Document) -> None:
    vignes = [str(key[-1]) for key, _ in document.find("vignes.*")]
    for what in ("vigne", "event"):
        for key, name in document.texts(f"notifiers.*.{what}s"):
            if name not in (known := vignes if what == "vigne" else list(priorities())):
                document.refuse(key, str(unknown(what, name, known)))


def _check_variables(document: Document, key: Key, section: dict[str, Any]) -> None:
    for option, name in section.items():
        if not option.endswith("_env") or not isinstance(name, str):
            continue
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            document.refuse((*key, option), f"This is not a variable's name. {_KEEP_OUT}: capitals, no $.")
        elif not secrets_in({name: ""}):
            document.refuse(
                (*key, option),
                "Pinard hides a variable from logs and chat by its name. Choose one that has WEBHOOK, "
                "APPRISE, SECRET or TOKEN in it.",
            )


def _check_notifier_options(document: Document, key: Key, section: dict[str, Any], plugins: Plugins) -> None:
    plugin = section.get("plugin") or key[-1]
    if not isinstance(plugin, str):
        return
    if not registry.has("notifier", plugin, plugins):
        advice = "" if section.get("plugin") else " Add `plugin: NAME`."
        document.refuse((*key, "plugin"), f"{registry.unknown('notifier', plugin, plugins)}{advice}")
        return
    check_options(
        document, key, section, NotifierSettings, registry.load("notifier", plugin, plugins).options
    )
