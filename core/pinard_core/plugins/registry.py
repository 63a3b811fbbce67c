"""The plugins, by slot and name. Each is imported when it is first used."""

import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, overload

from pinard_core.model.names import unknown

if TYPE_CHECKING:
    from pinard_core.config.vignoble import Vignoble
    from pinard_core.plugins.agent import AgentProfile
    from pinard_core.plugins.notifier import Notifier
    from pinard_core.plugins.runtime import Runtime
    from pinard_core.plugins.scm import Scm, ScmContext
    from pinard_core.plugins.terminal import Terminal
    from pinard_core.plugins.tracker import Tracker
    from pinard_core.plugins.workspace import Workspace, WorkspaceContext

Slot = Literal["agent", "notifier", "runtime", "scm", "terminal", "tracker", "workspace"]

# Agents stand in the order in which they are tried when none is named. A leading dot means this package.
_BUILT_IN: dict[Slot, dict[str, str]] = {
    "agent": {
        "claude-code": ".agents.claude_code:PROFILE",
        "codex": ".agents.codex:PROFILE",
        "opencode": ".agents.opencode:PROFILE",
        "gemini": ".agents.gemini:PROFILE",
        "grok": ".agents.grok:PROFILE",
        "kimi": ".agents.kimi:PROFILE",
        "cursor": ".agents.cursor:PROFILE",
        "pi": ".agents.pi:PROFILE",
        "aider": ".agents.aider:PROFILE",
    },
    "notifier": {
        "apprise": "pinard_notifiers.targets.apprise:AppriseNotifier",
        "desktop": "pinard_notifiers.desktop.notifier:DesktopNotifier",
        "discord": "pinard_notifiers.targets.discord:DiscordNotifier",
        "openclaw": "pinard_notifiers.targets.openclaw:OpenClawNotifier",
        "slack": "pinard_notifiers.targets.slack:SlackNotifier",
        "webhook": "pinard_notifiers.targets.webhook:WebhookNotifier",
    },
    "runtime": {"tmux": ".runtimes.tmux:TmuxRuntime", "process": ".runtimes.process:ProcessRuntime"},
    "scm": {
        "local": ".scms.local.forge:LocalForge",
        "gitlab": ".gitlab.scm:GitLabScm",
        "github": ".github.scm:GitHubScm",
        "gitea": ".gitea.scm:GiteaScm",
    },
    "terminal": {"iterm2": ".terminals.iterm2:ITerm2"},
    "tracker": {
        "gitlab": ".gitlab.tracker:GitLabTracker",
        "github": ".github.tracker:GitHubTracker",
        "gitea": ".gitea.tracker:GiteaTracker",
        "linear": ".linear.tracker:LinearTracker",
    },
    "workspace": {
        "worktree": ".workspaces.worktree:WorktreeWorkspace",
        "clone": ".workspaces.clone:CloneWorkspace",
    },
}


def names(slot: Slot) -> tuple[str, ...]:
    return tuple(_BUILT_IN[slot])


@overload
def load(slot: Literal["agent"], name: str) -> "AgentProfile": ...
@overload
def load(slot: Literal["notifier"], name: str) -> type["Notifier"]: ...
@overload
def load(slot: Literal["runtime"], name: str) -> Callable[["Vignoble"], "Runtime"]: ...
@overload
def load(slot: Literal["scm"], name: str) -> Callable[["ScmContext"], "Scm"]: ...
@overload
def load(slot: Literal["terminal"], name: str) -> Callable[["Vignoble"], "Terminal"]: ...
@overload
def load(slot: Literal["tracker"], name: str) -> Callable[["ScmContext"], "Tracker"]: ...
@overload
def load(slot: Literal["workspace"], name: str) -> Callable[["WorkspaceContext"], "Workspace"]: ...
def load(slot: Slot, name: str) -> Any:
    if name not in _BUILT_IN[slot]:
        raise unknown(slot, name, names(slot))
    place = _BUILT_IN[slot][name]
    return pkgutil.resolve_name(f"{__package__}{place}" if place.startswith(".") else place)
