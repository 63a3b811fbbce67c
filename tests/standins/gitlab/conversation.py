"""What people do to both issues and merge requests."""

import html
import secrets
from datetime import timedelta

from tests.standins.gitlab.records import BOT, Note


class Conversation:
    def _note(self, item, by, body, discussion="", **fields):
        self.gitlab.user(by)
        now = self.clock.now()
        # GitLab throttles the touch that a note gives to what it is on.
        if now - item.updated_at > timedelta(minutes=1):
            item.updated_at = now
        discussion = discussion or secrets.token_hex(20)
        item.notes.append(
            Note(created_at=now, item=item, author=by, body=body, discussion=discussion, **fields)
        )
        return item.notes[-1]

    def _record_edit(self, item, by, words):
        item.updated_at = self._note(item, by, words, system=True).created_at

    def comment(self, item, by, text, thread=False, file="", line=None, reply_to=None):
        if reply_to:
            first = item.discussions[reply_to.discussion][0]
            # A reply turns a lone comment into a thread.
            first.type = first.type or "DiscussionNote"
            inherited = {"type": first.type, "position": first.position, "resolved_by": first.resolved_by}
            return self._note(item, by, text, first.discussion, **inherited)
        if not file:
            return self._note(item, by, text, type="DiscussionNote" if thread else None)
        position = {"base_sha": item.base_sha, "start_sha": item.base_sha, "head_sha": item.sha}
        position |= {"old_path": file, "new_path": file, "position_type": "text"}
        position |= {"old_line": None, "new_line": line, "line_range": None}
        return self._note(item, by, text, type="DiffNote", position=position)

    def edit_comment(self, note, by, text):
        """Only GraphQL tells who did it."""
        note.body, note.edited_by, note.updated_at = text, by, self.clock.now()

    def resolve(self, note, by, resolved=True):
        """Only the last thread to be resolved leaves a system note."""
        for each in note.item.discussions[note.discussion]:
            each.resolved_by, each.updated_at = by if resolved else None, self.clock.now()
        if not note.item.unresolved:
            self._note(note.item, by, "resolved all threads", system=True)

    def assign(self, item, by, to=BOT):
        """In place of whoever had it. `to` is a name, a list of them, or None."""
        names = [to] if isinstance(to, str) else list(to or ())
        changes = {
            "assigned to": [name for name in names if name not in item.assignees],
            "unassigned": [name for name in item.assignees if name not in names],
        }
        item.assignees = names
        if parts := [f"{verb} {_listed(who)}" for verb, who in changes.items() if who]:
            self._record_edit(item, by, " and ".join(parts))

    def edit(self, item, by, title=None, description=None, labels=None):
        if title not in (None, item.title):
            old, new = (f'<code class="idiff">{html.escape(text)}</code>' for text in (item.title, title))
            self._record_edit(item, by, f"<p>changed title from {old} to {new}</p>")
            item.title = title
        if description not in (None, item.description):
            self._record_edit(item, by, "changed the description")
            item.description = description
        if labels is not None and set(labels) != set(item.labels):
            item.labels, item.updated_at = sorted(set(labels)), self.clock.now()

    def close(self, item, by):
        item.state, item.closed_by = "closed", by
        item.closed_at = item.updated_at = self.clock.now()

    def reopen(self, item, by):
        self.gitlab.user(by)
        item.state, item.closed_by, item.closed_at, item.updated_at = "opened", None, None, self.clock.now()


def _listed(names):
    *others, last = [f"@{name}" for name in names]
    return f"{', '.join(others)}{',' * (len(others) > 1)} and {last}" if others else last
