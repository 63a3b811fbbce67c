"""The walk through the table of verbs, and why the rest are left out."""

import shlex
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple

from benchmarks.verbs.stage import Scene
from pinard_core.verbs import VERBS, Verb

Wait = Callable[[Scene], Awaitable[None]]


class Step(NamedTuple):
    # As in a shell. `{name}` and the like are attributes of the `Scene`.
    line: str
    # A pattern for the answer in chat, which has no exit status to tell a refusal by.
    says: str = ""
    # Neither is timed.
    before: Wait | None = None
    after: Wait | None = None
    # The interfaces that take it, where the verb's row allows more.
    only: tuple[str, ...] = ()
    # In Slack and Discord, its answer is a message in the channel.
    in_public: bool = False

    @property
    def verb(self) -> Verb:
        return VERBS[self.line.split()[0]]

    @property
    def title(self) -> str:
        """The verb, with its action or its switches."""
        verb, *words = self.line.split()
        action = words[:1] if self.verb.arguments.startswith("ACTION") else []
        return " ".join([verb, *action, *(word for word in words if word.startswith("--"))])

    def words(self, scene: Scene) -> list[str]:
        return [word.format_map(vars(scene)) for word in shlex.split(self.line)]


_CHANNELS = ("Slack", "Discord")
STEPS = (
    Step("help", "spawn"),
    Step("spawn api 'Begin {name}'", "Begin", after=Scene.started, in_public=True),
    Step("status", r"\d sessions"),
    Step("status --all", "Merged"),
    Step("why {session}", "It waits"),
    Step("send {session} Hello", "Queued for", after=Scene.idle),
    Step("btw {session} Why?", "A side answer"),
    Step("interrupt {session}", "Interrupted", before=Scene.working, after=Scene.idle),
    Step("compact {session}", "Compacting", before=Scene.full, after=Scene.idle),
    Step("diff {session}", r"walk\d+\.txt", before=Scene.edited),
    Step("undo {session}", "Undoing", after=Scene.rewound),
    Step("redo {session}", "Redoing", after=Scene.rewound),
    Step("handoff {session} second", "Handing", after=Scene.handed_off),
    Step("freeze", "Froze"),
    Step("thaw", "Thawed"),
    Step("kill {session}", "Stopping", after=Scene.ended),
    Step("restore {session}", "Restoring", after=Scene.idle),
    Step("commit {session}", "Asked", before=Scene.edited, after=Scene.green),
    Step("asks", "Ready to merge"),
    Step("next", "Ready to merge"),
    Step("merges", "request ready"),
    Step("assign {ask} lead", "Handed to"),
    Step("snooze {ask}", "Snoozed"),
    Step("decide {ask} approve", "Approved by", after=Scene.ended),
    Step("revert {session}", "to revert !", after=Scene.reverting),
    Step("review api {number}", "Reviewing"),
    Step("ask Hello", "Hello|Queued for", in_public=True),
    Step("grants", "always allowed"),
    Step("digest", "Digest of"),
    Step("cost", "The last 7 days"),
    Step("audit", "Who did what"),
    Step("dashboard", "Your link", only=_CHANNELS),
    Step("schedule add {name} api @yearly Tidy", "Added"),
    Step("schedules", r"walk\d"),
    Step("schedule remove {name}", "Removed"),
    Step("parcelle create {name}", "is ready"),
    Step("parcelles", r"walk\d"),
    Step("remember api 'Mind {name}'", "Kept as"),
    Step("lessons", "Mind walk"),
    Step("forget 'Mind {name}'", "Forgot"),
    Step("person add 'visitor gitlab:visitor viewer'", "Added"),
    Step("people", "visitor"),
    Step("person remove visitor", "Removed"),
    Step("bind api", "is bound", only=_CHANNELS),
    Step("watch", "not watched", only=_CHANNELS),
    Step("notify Hello"),
    Step("check"),
    Step("config get agent"),
    Step("plugins"),
    Step("completion bash"),
    Step("logs"),
    Step("hosts"),
    Step("backup ../{name}.tar.gz"),
    Step("gc"),
)

LEFT_OUT = {
    "`benchmarks.scale` times a start": ("up",),
    "they start or stop the installation, or a part of it": ("down", "daemon", "service", "bot", "demo"),
    "`benchmarks.first_try` times a new project": ("init", "add", "doctor"),
    "they run until a person leaves them": ("setup", "chat", "attach", "open", "desktop"),
    "they are for a second machine": ("host", "invite", "revoke"),
    "they need a hosted forge": ("issue", "track-mr", "untrack-mr"),
    "they are buttons, and cannot be typed": ("pass", "investigate"),
    "it works once, before there is an admin": ("claim",),
    "only an agent can run it": ("report",),
    "it would move the branch of the repository that the others are timed on": ("checkout",),
    "they are other names for `schedule remove` and `schedules`": ("unschedule", "list-schedules"),
}


def unaccounted(verbs: Iterable[str]) -> list[str]:
    """Those that are neither timed nor left out for a reason."""
    known = {step.verb.name for step in STEPS}.union(*LEFT_OUT.values())
    return [name for name in verbs if name not in known]
