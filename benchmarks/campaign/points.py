"""The places in Pinard where the campaign crashes it, and the safeguards that it can take out."""

from dataclasses import dataclass, replace
from typing import Literal

_CORE, _BOT = "pinard_core.", "pinard_bot."


@dataclass(frozen=True)
class Point:
    process: str
    when: Literal["before", "after"]
    # `module:function` or `module:Class.method`.
    function: str
    # Up to this many calls may pass first, so that a busy function is hit for all kinds of callers.
    passes: int = 0
    # Only a round with this feature, or in this chat, reaches it.
    feature: str = ""


def _around(name: str, process: str, function: str, passes: int = 0) -> dict[str, Point]:
    return {f"{when} {name}": Point(process, when, function, passes) for when in ("before", "after")}


def _daemon(when: Literal["before", "after"], function: str, passes: int = 0) -> Point:
    return Point("daemon", when, _CORE + function, passes)


def _of(feature: str, *groups: dict[str, Point]) -> dict[str, Point]:
    return {name: replace(point, feature=feature) for group in groups for name, point in group.items()}


_FEATURES, _POPUPS = _CORE + "features.", "pinard_notifiers.desktop."
_DISCORD = _BOT + "platforms.discord.translator:Discord."
_ACKNOWLEDGE = "bus.connection:Connection.acknowledge"

POINTS = {
    "before a change is published": _daemon("before", "daemon.publisher:Publisher._publish", 12),
    "amid a change's messages": _daemon("after", "daemon.publisher:Publisher._store_message", 3),
    "before a change is filed": _daemon("before", "store.records:Store.file", 12),
    "before the daemon acknowledges": _daemon("before", _ACKNOWLEDGE, 12),
    **_around("a launch", "daemon", _CORE + "host.local:LocalHost.launch"),
    **_around("a worktree is added", "daemon", _CORE + "git.worktrees:add"),
    **_around("a spare gets its session", "daemon", _CORE + "host.spare:Spare.hand"),
    **_around("a worker is stopped", "daemon", _CORE + "host.local:LocalHost.stop"),
    **_around("work is saved", "daemon", _CORE + "plugins.workspaces.base:GitWorkspace._save"),
    **_around("a worktree is removed", "daemon", _CORE + "git.worktrees:discard"),
    **_around("a merge request is opened", "daemon", _CORE + "plugins.forges.gitlab.scm:GitLabScm.open"),
    **_around("GitLab merges", "daemon", _CORE + "plugins.forges.gitlab.scm:GitLabScm.merge"),
    **_around("the local forge merges", "daemon", _CORE + "git.checkouts.update:apply"),
    "before the worker acknowledges": Point("worker", "before", _CORE + _ACKNOWLEDGE, 2),
    "after a message is journalled": Point("worker", "after", _CORE + "worker.turns:Turns.begin"),
    **_around("a prompt", "worker", _CORE + "worker.acp.agent:Agent.prompt"),
    **_around("a push", "worker", _CORE + "git.remote:Remote.push"),
    **_around("an event is published", "worker", _CORE + "worker.session.outbox:Outbox._send", 4),
    **_around(
        "the agent hears a decision", "worker", _CORE + "worker.permissions.pending:PendingRequests.decide"
    ),
    **_around("a reply is queued", "bot", _CORE + "bus.steering:Steering.send"),
    **_around("a command is submitted", "bot", _CORE + "bus.client:Bus.submit", 2),
    "before a reply is noted as heard": Point("bot", "before", _BOT + "inbound.dispatch:Dispatch._note"),
    **_of(
        "slack",
        _around("a post", "bot", _BOT + "platforms.slack.translator:Slack.post", 3),
        _around("an edit", "bot", _BOT + "platforms.slack.translator:Slack.edit", 3),
    ),
    **_of(
        "discord",
        _around("a post in Discord", "bot", _DISCORD + "post", 3),
        _around("an edit in Discord", "bot", _DISCORD + "edit", 3),
        _around("a thread is opened", "bot", _DISCORD + "open_thread"),
    ),
    **_of(
        "popups",
        _around("a popup is shown", "desktop", _POPUPS + "screen:Screen.show"),
        _around("a popup is closed", "desktop", _POPUPS + "screen:Screen.clear"),
    ),
    **_of(
        "schedules",
        _around("a run is drafted", "daemon", _FEATURES + "schedules.daemon.scheduler:Scheduler._draft"),
        _around("a run is saved", "daemon", _FEATURES + "schedules.daemon.scheduler:_start"),
    ),
    **_of(
        "issues",
        _around("an issue is taken up", "daemon", _FEATURES + "issues.daemon.project:Watch._carry_out"),
        _around(
            "an issue is labelled", "daemon", _CORE + "plugins.forges.gitlab.tracker:GitLabTracker.relabel"
        ),
    ),
    **_of(
        "conductors",
        _around("a conductor's command", "daemon", _FEATURES + "conductors.daemon.call:ToolCall.give"),
    ),
    **_of("sandbox", _around("the proxy admits a host", "worker", _CORE + "sandbox.proxy:Proxy._admit")),
    **_of(
        "reviews",
        _around("a review starts", "daemon", _FEATURES + "reviews.daemon.reviewer:start"),
        _around("findings are saved", "daemon", _FEATURES + "reviews.daemon.reviewer:take_findings"),
    ),
}


@dataclass(frozen=True)
class Safeguard:
    function: str
    # The name of what stands in its place, in `sitecustomize.py`.
    replacement: str
    # The checker's rule that must then fail.
    rule: str
    # The faults that it guards against, as (kind, target). Some are needed with no fault at all.
    faults: tuple[tuple[str, str], ...] = (("kill", "daemon"),)
    ending: str = "kill"


SAFEGUARDS = {
    "journal": Safeguard(
        _CORE + "worker.session.journal:Memory.has_taken",
        "nothing",
        "messages",
        (("crash", "after a message is journalled"),),
    ),
    "replay": Safeguard(
        _CORE + "worker.conversation:Conversation._holds",
        "nothing",
        "messages",
        (("crash", "after a prompt"),),
    ),
    "catch-up": Safeguard(
        _BOT + "platforms.slack.translator:Slack.history",
        "nothing",
        "messages",
        (("crash", "before a reply is queued"),),
    ),
    "first-decision": Safeguard(_CORE + "model.asks:decide", "as_if_open", "asks"),
    "closing-cards": Safeguard(_BOT + "outbound.relay.asks:Asks._draw", "only_once", "asks"),
    "named-commit": Safeguard(
        _CORE + "plugins.forges.gitlab.api:Api.send", "no_sha", "merges", ending="overtaken"
    ),
    "saving-work": Safeguard(_CORE + "plugins.workspaces.base:GitWorkspace._save", "nothing", "work"),
    "removing-worktrees": Safeguard(_CORE + "git.worktrees:discard", "nothing", "leftovers"),
    "stopping-workers": Safeguard(_CORE + "host.local:LocalHost._stop", "nothing", "leftovers"),
}
