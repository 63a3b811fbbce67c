"""What people have written and done on a pull request or an issue, in Pinard's terms."""

from collections.abc import Sequence
from dataclasses import dataclass

from pinard_core.model.issues import Comment, IssueHistory
from pinard_core.plugins.forges.common.answer import Written
from pinard_core.plugins.forges.gitea import wire

# Gitea has threads only on lines. All else is one discussion.
_GENERAL = "conversation"
_ACTIONS_USER = -2
_VERDICTS = ("APPROVED", "REQUEST_CHANGES")


@dataclass(frozen=True)
class Conversation:
    """Each list is in the order of its ids, and holds nothing of a review that is still a draft."""

    account: str
    remarks: Sequence[wire.Remark]
    reviews: Sequence[wire.Review]
    on_lines: Sequence[wire.LineComment]

    @property
    def comments(self) -> tuple[Comment, ...]:
        dated = [
            (review.submitted_at, self._general(review).but(id=f"review-{review.id}", unlisted=True))
            for review in self.reviews
            if review.body.strip()
        ]
        # The API cannot add to a thread, so an answer is a new one on the same line, and the same discussion.
        openers = {one.place: one for one in reversed(self.on_lines)}
        for thread in self._threads:
            place = thread[0]
            where = {
                "discussion": str(openers[place.place].id),
                "resolved": place.resolver is not None,
                "file": place.path,
                "unlisted": True,
                "line": place.position or place.original_position or None,
            }
            dated += [(one.created_at, comment(one, self.account).but(**where)) for one in thread]
        dated += [(one.created_at, self._general(one)) for one in self.remarks]
        return tuple(one for _, one in sorted(dated, key=lambda pair: pair[0]))

    @property
    def unresolved(self) -> int:
        return sum(
            not thread[0].resolver and not all(comment(one, self.account).ours for one in thread)
            for thread in self._threads
        )

    def approvers(self, head: str) -> tuple[str, ...]:
        return tuple(review.author for review in self._current("APPROVED") if review.commit_id == head)

    @property
    def objectors(self) -> tuple[str, ...]:
        return tuple(review.author for review in self._current("REQUEST_CHANGES"))

    def _current(self, verdict: str) -> list[wire.Review]:
        latest = {review.author: review for review in self.reviews if review.state in _VERDICTS}
        reviews = (latest[user] for user in sorted(latest) if user)
        return [review for review in reviews if review.state == verdict and not review.dismissed]

    def opener(self, discussion: str) -> wire.LineComment | None:
        return next((one for one in self.on_lines if str(one.id) == discussion), None)

    def has(self, key: str) -> bool:
        return any(one.posted_for(key, self.account) for one in (*self.remarks, *self.on_lines))

    @property
    def _threads(self) -> list[list[wire.LineComment]]:
        """As the Conversation tab shows them. The first comment of each carries its resolution."""
        threads: dict[object, list[wire.LineComment]] = {}
        for one in self.on_lines:
            threads.setdefault((one.pull_request_review_id, one.place), []).append(one)
        return list(threads.values())

    def _general(self, written: Written) -> Comment:
        return comment(written, self.account).but(discussion=_GENERAL)


def comment(written: Written, account: str) -> Comment:
    return written.as_comment(account).but(bot=written.user.id == _ACTIONS_USER)


def history(issue: wire.Issue, events: Sequence[wire.Event], account: str) -> IssueHistory:
    assigner, assigned_at = "", 0
    for event in events:
        if event.type == "assignees" and event.assignee and event.assignee.login == account:
            assigner, assigned_at = ("", 0) if event.removed_assignee else (event.author, event.id)
    edits = [event for event in events if event.type == "change_title"]
    # The API names no editor of a description. Its author can edit it at any time, so is taken to have.
    unseen = [issue.author] if issue.author != assigner else []
    if issue.content_version:
        # It has been edited, and nobody vouches for an editor with no name.
        unseen.append("")
    return IssueHistory(
        assigner=assigner,
        editors=tuple(dict.fromkeys([*(one.author for one in edits), *unseen])),
        later_editors=tuple(dict.fromkeys([*(one.author for one in edits if one.id > assigned_at), *unseen])),
        comments=tuple(comment(event, account) for event in events if event.type == "comment"),
    )
