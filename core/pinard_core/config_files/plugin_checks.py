"""The plugins and notifiers that vignes.yaml names. An outside one is imported only if something uses it.

In a notifier, a pasted secret may be the mistake, so few of those messages quote.
"""

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from pinard_core.config.document import Document, Key
from pinard_core.config.plugins import NotifierSettings, Plugins, PluginSettings, Slot
from pinard_core.config.validation import check_options
from pinard_core.model.errors import PinardError
from pinard_core.model.names import unknown
from pinard_core.model.notifications import priorities
from pinard_core.model.text import secrets_in
from pinard_core.plugins import registry

_NAMED_AT: dict[Slot, tuple[str, ...]] = {
    "agent": (
        "agent",
        "vignes.*.agent",
        "review",
        "review.agent",
        "vignes.*.review",
        "vignes.*.review.agent",
    ),
    "runtime": ("runtime", "vignes.*.runtime"),
    "workspace": ("workspace", "vignes.*.workspace"),
    "scm": ("vignes.*.scm",),
    "tracker": ("vignes.*.tracker",),
    "terminal": ("terminal",),
}
_KEEP_OUT = "Put an address or a secret in .env, and give only the variable's name here"


def check_plugins(document: Document, root: Path) -> None:
    plugins = dict(_declared(document, root))
    agents = {str(key[-1]): settings or {} for key, settings in document.find("agents.*")}
    custom = [name for name, it in agents.items() if not isinstance(it, dict) or it.get("command")]
    uses = [(key, slot, name) for slot, keys in _NAMED_AT.items() for key, name in document.texts(*keys)]
    uses += [(("agents", name), "agent", name) for name in agents if name not in custom]
    for key, slot, name in uses:
        own = custom if slot == "agent" else []
        if name in registry.names(slot) or (name in own and name not in plugins):
            continue
        if registry.has(slot, name, plugins):
            with _importing(document, key):
                _check_plugin_options(document, slot, name, plugins)
        elif name not in own:
            advice = " Any other needs a `command`." if key[0] == "agents" else ""
            document.refuse(key, f"{registry.unknown(slot, name, plugins, own)}{advice}")
    for key, section in document.find("notifiers.*"):
        named = isinstance(section, dict) and section.get("plugin")
        built_in = (named or key[-1]) in registry.names("notifier")
        with contextlib.nullcontext() if built_in else _importing(document, key):
            check_notifier(document, key, section, plugins)
    check_filters(document)
    _check_forges(document)


def _declared(document: Document, root: Path) -> Iterator[tuple[str, PluginSettings]]:
    for key, section in document.find("plugins.*"):
        try:
            name, settings = str(key[-1]), PluginSettings.model_validate(section).located(root)
        except ValidationError:
            # The schema tells of it.
            continue
        if mistake := _misdeclared(name, settings):
            document.refuse(key, mistake)
        yield name, settings


def _misdeclared(name: str, settings: PluginSettings) -> str:
    slots: tuple[Slot, ...] = get_args(Slot)
    if not settings.path:
        installed = {
            one for slot in slots for one in registry.outside(slot, {}) if one not in registry.names(slot)
        }
        if name in installed:
            return ""
        if any(name in registry.names(slot) for slot in slots):
            return f"'{name}' is built in, and has no options here. Remove this."
        return f"{unknown('installed plugin', name, installed)} Install its package, or give its `path`."
    if not settings.slot:
        return f"Add `slot` beside `path`, with one or a list of: {', '.join(slots)}."
    if taken := [slot for slot in settings.slot if name in registry.names(slot)]:
        return f"'{name}' is a built-in {taken[0]}, which no plugin replaces. Give this one another name."
    return ""


@contextlib.contextmanager
def _importing(document: Document, key: Key) -> Iterator[None]:
    try:
        # What a plugin prints must not spoil a verb's JSON.
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except PinardError as error:
        # Only a warning: one broken plugin should not stop the work that does without it.
        document.warn(key, str(error))


def _check_plugin_options(document: Document, slot: Slot, name: str, plugins: Plugins) -> None:
    found = registry.outside(slot, plugins)[name]
    options = found.manifest().options
    section = next((it for key, it in document.find("plugins.*") if key[-1] == name), None)
    with found.blamed("its options"):
        check_options(document, ("plugins", name), section or {}, PluginSettings, options)


def _check_forges(document: Document) -> None:
    for key, vigne in document.find("vignes.*"):
        if not isinstance(vigne, dict):
            continue
        repo, scm, tracker, project = (
            vigne.get(name) for name in ("repo", "scm", "tracker", "tracker_project")
        )
        if scm != "local" and scm in registry.names("scm") and not repo:
            document.refuse((*key, "scm"), f"{scm} needs `repo: group/name` beside it.")
        if tracker == "linear" and not project:
            document.refuse(
                (*key, "tracker"), "linear needs `tracker_project: TEAM_KEY` beside it, such as ENG."
            )
        elif tracker in registry.names("tracker") and not (repo or project):
            document.refuse((*key, "tracker"), f"{tracker} needs `tracker_project: group/name` beside it.")
        if project and not tracker and (scm or ("gitlab" if repo else "local")) == "local":
            document.refuse(
                (*key, "tracker_project"), "The local forge keeps no issues. Add `tracker: NAME`."
            )


def check_notifier(document: Document, key: Key, section: object, plugins: Plugins) -> None:
    """Note a notifier's mistakes. Raises PinardError if its plugin cannot be imported."""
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
