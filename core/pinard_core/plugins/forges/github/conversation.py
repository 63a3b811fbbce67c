"""What people have written and done on pull requests and issues."""

from collections.abc import Iterable, Sequence

from pinard_core.model.issues import Comment, IssueHistory
from pinard_core.plugins.forges.common.answer import Written
from pinard_core.plugins.forges.github import wire

# Outside review threads a pull request has one flat conversation, so one answer serves all of it.
CONVERSATION = "conversation"


def thread_of(comment: wire.Comment) -> str:
    return str(comment.in_reply_to_id or comment.id)


def comments(
    general: Iterable[wire.Comment],
    reviews: Iterable[wire.Review],
    on_lines: Sequence[wire.Comment],
    threads: Iterable[wire.Thread],
    account: str,
) -> tuple[Comment, ...]:
    firsts = {thread.first for thread in threads if thread.resolved}
    resolved = {thread_of(one) for one in on_lines if one.id in firsts}
    # GitHub numbers the three kinds apart.
    dated = [(one.created_at, _comment(f"comment-{one.id}", one, account, CONVERSATION)) for one in general]
    dated += [
        (one.submitted_at, _comment(f"review-{one.id}", one, account, CONVERSATION).but(unlisted=True))
        for one in reviews
        if one.submitted_at and one.body.strip()
    ]
    for one in on_lines:
        comment = _comment(f"line-{one.id}", one, account, thread_of(one))
        place = {"file": one.path, "line": one.line or one.original_line}
        dated.append((one.created_at, comment.but(resolved=comment.discussion in resolved, **place)))
    # A comment that is posted between two pages can make another appear on both.
    return tuple({comment.id: comment for _, comment in sorted(dated, key=lambda pair: pair[0])}.values())


def approvers(reviews: Iterable[wire.Review], head: str) -> tuple[str, ...]:
    """List who approved that head. An approval that arrives after a push may be of an older commit."""
    return tuple(one.author for one in _verdicts(reviews, "APPROVED") if one.commit_id == head)


def objectors(reviews: Iterable[wire.Review]) -> tuple[str, ...]:
    return tuple(one.author for one in _verdicts(reviews, "CHANGES_REQUESTED"))


def history(
    events: Iterable[wire.Event],
    edits: Sequence[wire.Edit],
    written: Iterable[wire.Comment],
    account: str,
    label: str,
) -> IssueHistory:
    """Tell who assigned and edited an issue. An App cannot be assigned one, so adding its `label` counts."""
    events = sorted(events, key=lambda event: event.id)
    if label:
        changes = [e for e in events if e.event in ("labeled", "unlabeled") and e.label.lower() == label]
    else:
        changes = [e for e in events if e.event in ("assigned", "unassigned") and e.assignee.login == account]
    assigned = changes[-1] if changes and changes[-1].event in ("assigned", "labeled") else None
    renames = [event for event in events if event.event == "renamed"]
    later = [event.actor.login for event in renames if not assigned or event.id > assigned.id]
    # Dates are in whole seconds, so an edit in the second of the assignment may have followed it.
    later += [edit.editor for edit in edits if not assigned or edit.at >= assigned.created_at]
    editors = [event.actor.login for event in renames] + [edit.editor for edit in edits]
    return IssueHistory(
        # An assignment's `actor` can be the assignee.
        assigner=(assigned.actor if label else assigned.assigner).login if assigned else "",
        editors=tuple(dict.fromkeys(editors)),
        later_editors=tuple(dict.fromkeys(later)),
        comments=tuple({one.id: _comment(str(one.id), one, account, "") for one in written}.values()),
    )


def _verdicts(reviews: Iterable[wire.Review], state: str) -> list[wire.Review]:
    """Each person's last verdict stands. A mere comment is none."""
    last = {one.author: one for one in reviews if one.state not in ("COMMENTED", "PENDING")}
    return [last[user] for user in sorted(last) if user and last[user].state == state]


def _comment(id: str, one: Written, account: str, discussion: str) -> Comment:
    return one.as_comment(account).but(id=id, bot=one.user.type == "Bot", discussion=discussion)
