"""The plugins, by slot and name. Each is imported when it is first used.

A built-in name is answered from the table alone, so only an outside name costs a look at installed packages.
"""

import pkgutil
from collections.abc import Callable, Collection, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, overload

from pinard_core.config.plugins import Plugins, Slot
from pinard_core.model.errors import ConfigError, UsageError
from pinard_core.model.names import nearest
from pinard_core.model.text import clip

if TYPE_CHECKING:
    from pinard_core.config.agent_profile import AgentProfile
    from pinard_core.config.vignoble import Vignoble
    from pinard_core.plugins.outside.found import OutsidePlugin
    from pinard_core.plugins.protocols.notifier import NotifierMaker
    from pinard_core.plugins.protocols.runtime import Runtime
    from pinard_core.plugins.protocols.scm import Scm, ScmContext
    from pinard_core.plugins.protocols.terminal import Terminal
    from pinard_core.plugins.protocols.tracker import Tracker
    from pinard_core.plugins.protocols.workspace import Workspace, WorkspaceContext

NONE: Plugins = MappingProxyType({})

# Agents stand in the order in which they are tried when none is named. A leading dot means this package.
_BUILT_IN: dict[Slot, dict[str, str]] = {
    "agent": {
        "claude-code": ".agents:CLAUDE_CODE",
        "codex": ".agents:CODEX",
        "opencode": ".agents:OPENCODE",
        "gemini": ".agents:GEMINI",
        "grok": ".agents:GROK",
        "kimi": ".agents:KIMI",
        "cursor": ".agents:CURSOR",
        "pi": ".agents:PI",
        "aider": ".agents:AIDER",
    },
    "notifier": {
        "apprise": "pinard_notifiers.targets.apprise:AppriseNotifier",
        "dashboard": "pinard_notifiers.targets.dashboard:DashboardNotifier",
        "desktop": "pinard_notifiers.desktop.notifier:DesktopNotifier",
        "discord": "pinard_notifiers.targets.discord:DiscordNotifier",
        "openclaw": "pinard_notifiers.targets.openclaw:OpenClawNotifier",
        "composio": "pinard_notifiers.targets.composio:ComposioNotifier",
        "slack": "pinard_notifiers.targets.slack:SlackNotifier",
        "webhook": "pinard_notifiers.targets.webhook:WebhookNotifier",
    },
    "runtime": {"tmux": ".runtimes.tmux:TmuxRuntime", "process": ".runtimes.process:ProcessRuntime"},
    "scm": {
        "local": ".forges.local.forge:LocalForge",
        "gitlab": ".forges.gitlab.scm:GitLabScm",
        "github": ".forges.github.scm:GitHubScm",
        "gitea": ".forges.gitea.scm:GiteaScm",
    },
    "terminal": {"iterm2": ".terminals.iterm2:ITerm2", "web": ".terminals.web:WebTerminal"},
    "tracker": {
        "gitlab": ".forges.gitlab.tracker:GitLabTracker",
        "github": ".forges.github.tracker:GitHubTracker",
        "gitea": ".forges.gitea.tracker:GiteaTracker",
        "linear": ".forges.linear.tracker:LinearTracker",
    },
    "workspace": {
        "worktree": ".workspaces.worktree:WorktreeWorkspace",
        "clone": ".workspaces.clone:CloneWorkspace",
    },
}


def names(slot: Slot) -> tuple[str, ...]:
    """List the slot's built-in plugins."""
    return tuple(_BUILT_IN[slot])


def outside(slot: Slot, plugins: Plugins) -> dict[str, "OutsidePlugin"]:
    """List the slot's outside plugins, importing none. One with a built-in's name is never loaded."""
    from pinard_core.plugins.outside.found import find

    return find(slot, plugins)


def has(slot: Slot, name: str, plugins: Plugins) -> bool:
    return name in _BUILT_IN[slot] or name in outside(slot, plugins)


def keeps_issues(scm: str, plugins: Plugins) -> bool:
    """Whether that forge is a tracker too."""
    return scm in _BUILT_IN["tracker"] if scm in _BUILT_IN["scm"] else has("tracker", scm, plugins)


def unknown(slot: Slot, name: str, plugins: Plugins, others: Collection[str] = ()) -> UsageError:
    known = sorted({*names(slot), *outside(slot, plugins), *others})
    hint = f" Did you mean '{close}'?" if (close := nearest(name, known)) else ""
    what = "notifier plugin" if slot == "notifier" else slot
    return UsageError(f"There is no {what} '{clip(name, 80)}'.{hint} Choose from: {', '.join(known)}.")


def agent(name: str, plugins: Plugins, env: Mapping[str, str]) -> "AgentProfile":
    """Give an agent's profile. For an outside agent it blocks, for a few seconds at most."""
    return load("agent", name) if name in _BUILT_IN["agent"] else _found("agent", name, plugins).profile(env)


@overload
def load(slot: Literal["agent"], name: str) -> "AgentProfile": ...
@overload
def load(slot: Literal["notifier"], name: str, plugins: Plugins = ...) -> "NotifierMaker": ...
@overload
def load(
    slot: Literal["runtime"], name: str, plugins: Plugins = ...
) -> Callable[["Vignoble"], "Runtime"]: ...
@overload
def load(slot: Literal["scm"], name: str, plugins: Plugins = ...) -> Callable[["ScmContext"], "Scm"]: ...
@overload
def load(
    slot: Literal["terminal"], name: str, plugins: Plugins = ...
) -> Callable[["Vignoble"], "Terminal"]: ...
@overload
def load(
    slot: Literal["tracker"], name: str, plugins: Plugins = ...
) -> Callable[["ScmContext"], "Tracker"]: ...
@overload
def load(
    slot: Literal["workspace"], name: str, plugins: Plugins = ...
) -> Callable[["WorkspaceContext"], "Workspace"]: ...
def load(slot: Slot, name: str, plugins: Plugins = NONE) -> Any:
    """Give what builds the plugin. An outside one is imported and built, or fails, at its first call."""
    if name in _BUILT_IN[slot]:
        return built_in(slot, name)
    from pinard_core.plugins.outside.guard import Maker

    return Maker(_found(slot, name, plugins))


def built_in(slot: Slot, name: str) -> Any:
    place = _BUILT_IN[slot][name]
    return pkgutil.resolve_name(f"{__package__}{place}" if place.startswith(".") else place)


def _found(slot: Slot, name: str, plugins: Plugins) -> "OutsidePlugin":
    if not (found := outside(slot, plugins).get(name)):
        raise ConfigError(str(unknown(slot, name, plugins)))
    return found
