"""Its `reactions`, as ours and as the keys beside them."""

import re
from typing import Any, get_args

from pinard_core.config.reactions import Reactions
from pinard_core.features.importing.orchestrator.source import Part, given
from pinard_core.model.cards import Priority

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
