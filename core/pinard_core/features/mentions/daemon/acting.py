"""Judging one mention, doing what it asks, and answering it."""

import logging

from pinard_core.config.schema import Config
from pinard_core.daemon import commands
from pinard_core.daemon.context import Daemon
from pinard_core.features.mentions import views
from pinard_core.features.mentions.model.records import Mention, MentionCursor, cursor_id
from pinard_core.features.mentions.model.wishes import Wish, wish_in
from pinard_core.features.people.daemon import trust
from pinard_core.features.reviews.daemon.requests import request_review
from pinard_core.features.tracking.daemon.continuing import tracker_of
from pinard_core.features.tracking.model import Adoption, check_pushable
from pinard_core.model.commands import Spawn
from pinard_core.model.errors import ConfigError, PinardError, Refused, Unavailable, UsageError
from pinard_core.model.forge import RecentComment, Snapshot
from pinard_core.model.issues import Comment
from pinard_core.model.sessions import Origin
from pinard_core.model.text import printable
from pinard_core.plugins.protocols.scm import ListsComments
from pinard_core.store.change import Change

log = logging.getLogger(__name__)

_PRINCIPAL = "forge"


def wish_of(config: Config, vigne: str, account: str, comment: Comment) -> Wish | None:
    """What the comment asks of Pinard, if its author may ask."""
    if comment.ours or "@" not in comment.body:
        return None
    # With a person's own token, anyone else who mentions that account means the person.
    personal = trust.forge_user(config, vigne, account).role is not None
    if (personal and comment.author != account) or not trust.trusted(config, vigne, comment.author):
        return None
    return wish_in(printable(comment.body), account)


def only_asks_for_review(daemon: Daemon, vigne: str, comment: Comment) -> bool:
    """Whether the comment will start a review, and has nothing for the agent."""
    account = _account(daemon, vigne)
    wish = wish_of(daemon.config, vigne, account, comment) if account and not comment.unlisted else None
    return bool(wish and wish.review and not wish.words)


def _account(daemon: Daemon, vigne: str) -> str:
    cursor = daemon.store.live(MentionCursor).get(cursor_id(daemon.vigne(vigne)))
    return cursor.account if cursor else ""


async def attend(daemon: Daemon, id: str) -> None:
    """Take the mention as far as it can go now. Raises PinardError if the forge must be asked again."""
    if (mention := daemon.store.live(Mention)[id]).recent and not mention.answer:
        await _Acting(daemon, mention, mention.recent).act()
    if (now := daemon.store.live(Mention).get(id)) and now.recent and now.answer:
        try:
            await daemon.forges.scm(now.vigne).reply(now.recent.number, now.discussion, now.answer, id)
        except (Unavailable, ConfigError):
            raise
        except PinardError as error:
            # As when the discussion is locked, which may last for ever.
            log.warning("Could not answer a mention on !%d of %s: %s", now.recent.number, now.vigne, error)
        with daemon.store.change() as change:
            change.save(now.but(recent=None))


class _Acting:
    def __init__(self, daemon: Daemon, mention: Mention, recent: RecentComment) -> None:
        self._daemon, self._mention, self._recent = daemon, mention, recent
        self._vigne, self._number = mention.vigne, recent.number
        self._actor = trust.forge_user(daemon.config, mention.vigne, recent.comment.author)
        self._origin = Origin(surface=self._actor.speaker.surface)

    async def act(self) -> None:
        daemon, vigne, id = self._daemon, self._vigne, self._recent.comment.id
        wish = wish_of(daemon.config, vigne, _account(daemon, vigne), self._recent.comment)
        if not wish or (not wish.review and self._reaches_the_agent()):
            return self._answer("")
        seen = await self._snapshot()
        # It may have been deleted since.
        if not seen or not (comment := next((one for one in seen.comments if one.id == id), None)):
            return self._answer("")
        thread = [one for one in seen.comments if one.discussion == comment.discussion]
        # On GitLab, an answer to a lone comment would make a thread of it, which then needs resolving.
        if comment.file or len(thread) > 1:
            self._mention = self._mention.but(discussion=comment.discussion)
        if await self._edited_by_another():
            return self._answer(views.EDITED)
        if seen.state != "open":
            return self._answer(views.refused(f"!{seen.number} is {seen.state}."))
        if wish.review:
            return self._review()
        return await self._continue(wish, seen, comment, thread[: thread.index(comment)])

    def _reaches_the_agent(self) -> bool:
        """Whether a session has had the comment as feedback, or will."""
        session = tracker_of(self._daemon, self._vigne, self._number)
        request = session and session.request
        return bool(request and self._recent.comment.id not in request.heard[: request.skipped])

    async def _snapshot(self) -> Snapshot | None:
        forges = self._daemon.forges
        try:
            return await forges.scm(self._vigne).snapshot(self._number)
        except ConfigError:
            raise
        except UsageError:
            return None
        finally:
            # A poll compares with the plugin's last snapshot, so it would not name what only this one showed.
            forges.changed(self._vigne, self._number)

    async def _edited_by_another(self) -> bool:
        recent, scm = self._recent, self._daemon.forges.scm(self._vigne)
        if recent.updated_at == recent.created_at:
            return False
        return not isinstance(scm, ListsComments) or bool(
            {*await scm.editors(recent)} - {recent.comment.author}
        )

    def _review(self) -> None:
        name, origin = self._actor.name, self._origin
        try:
            with self._daemon.store.change() as change:
                request_review(change, self._vigne, self._number, name, origin, self._mention.id)
                change.audit(name, origin.surface, "review", self._vigne, f"!{self._number}")
                change.save(self._mention.but(answer=views.REVIEWING))
        except PinardError as error:
            self._fail(str(error))

    async def _continue(self, wish: Wish, seen: Snapshot, comment: Comment, earlier: list[Comment]) -> None:
        daemon, vigne, number = self._daemon, self._vigne, self._number
        if any((one.vigne, one.number) == (vigne, number) for one in daemon.store.live(Adoption).values()):
            # Only its outcome tells whether the agent gets this comment as feedback.
            return None
        if self._reaches_the_agent():
            return self._answer("")
        if not wish.words:
            return self._answer(views.NO_WORDS)
        try:
            check_pushable(seen, daemon.vigne(vigne).default_branch)
        except Refused as refusal:
            return self._answer(views.refused(str(refusal)))
        trusted = [one for one in earlier if not one.ours and trust.trusted(daemon.config, vigne, one.author)]
        command = Spawn(
            id=self._mention.id,
            speaker=self._actor.speaker,
            vigne=vigne,
            task=daemon.redact(f"!{number}\n{wish.words}"),
            origin=self._origin,
            conversation=daemon.redact(views.background(comment, wish.quote, trusted)),
        )
        result = await commands.carry_out(daemon, _PRINCIPAL, command, self._actor, self._note_start)
        return None if result.status == "done" else self._fail(result.text)

    def _note_start(self, change: Change) -> None:
        """Save the answer in the spawn's own write, so that no crash starts it twice."""
        change.save(self._mention.but(answer=views.STARTED))
        for record in list(change.records.values()):
            if isinstance(record, Adoption):
                change.save(record.but(heard=(self._recent.comment.id,)))

    def _fail(self, why: str) -> None:
        with self._daemon.store.change() as change:
            what = f"{self._actor.name}'s mention on {self._vigne} !{self._number} started nothing."
            change.notify(f"{what} {self._daemon.redact(why)}", "warning")
            change.save(self._mention.but(answer=views.FAILED))

    def _answer(self, text: str) -> None:
        """Save what is to be posted. With no words, the mention is over."""
        with self._daemon.store.change() as change:
            change.save(self._mention.but(answer=text) if text else self._mention.but(recent=None))
