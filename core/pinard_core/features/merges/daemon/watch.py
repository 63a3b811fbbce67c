"""One session's merge request: asks the forge, applies the rules, replies, and merges what was approved."""

import asyncio
from collections.abc import Callable
from functools import partial

from pinard_core.config.schema import Config
from pinard_core.daemon.context import Daemon
from pinard_core.features.descriptions.model.text import merge_message, proposal
from pinard_core.features.freeze.model import merge_waits
from pinard_core.features.merges.daemon import cards
from pinard_core.features.merges.daemon.feedback import Fetched, carry_out
from pinard_core.features.merges.daemon.inspection import inspect
from pinard_core.features.merges.model import merge_state
from pinard_core.features.merges.model.review import Action, Policy, Step, review
from pinard_core.features.people.daemon import trust
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.cards import Card, Part
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.forge import Checks, Inspection, MergeRequest, OwedReply, Snapshot
from pinard_core.model.names import check_branch, digest
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Session
from pinard_core.plugins.protocols.scm import Queueing, Rerunning, Scm, Unblocking, Updating
from pinard_core.system.service import woken

_MOST_UPDATES = 5


class Watch:
    def __init__(self, daemon: Daemon, session: Session) -> None:
        self._daemon = daemon
        self._id = session.id
        self.vigne = session.vigne
        self._problem = f"forge:{session.id}"
        self._judged: object = None
        self._failed = False
        # What a look read from git before it became void, with all that the reading depends on.
        self._unused: tuple[object, Inspection] | None = None
        self.due = asyncio.Event()
        self.looking = True

    @property
    def session(self) -> Session:
        session = self._daemon.store.get(Session, self._id)
        assert session
        return session

    @property
    def seen(self) -> Snapshot | None:
        """The last snapshot. None while its merge request is still to be opened."""
        session = self.session
        return None if merge_state.needs_opening(session) else session.request.seen

    @property
    def unsettled(self) -> bool:
        """Whether it needs another look even if nothing has changed on the forge."""
        request = self.session.merge_request
        return (
            self._failed
            or not request
            or merge_state.is_approved(request)
            or bool(merge_state.next_call(request))
        )

    def notice(self) -> None:
        if self._basis(self.session) != self._judged:
            self.due.set()

    def mark(self, *, stale: bool) -> None:
        if (known := self.session.merge_request) and known.stale != stale:
            self._amend(lambda request: request.but(stale=stale))

    async def run(self) -> None:
        try:
            while True:
                self.looking = True
                await self._attend()
                self.looking = False
                await woken(self.due, None)
        finally:
            # A daemon that is merely stopping has solved nothing.
            if not merge_state.is_watched(self.session):
                self._daemon.alerts.clear(self._problem)

    async def _attend(self) -> None:
        errors = []
        # Apart, so that a reply that cannot be posted holds up no merge.
        for part in (self._reply, self._advance):
            try:
                await part()
            except PinardError as error:
                errors.append(error)
        self._failed = bool(errors)
        if errors:
            self._daemon.alerts.note(self._problem, str(errors[-1]))
        else:
            self._daemon.alerts.clear(self._problem)

    async def _advance(self) -> None:
        if not await self._look():
            return
        request = self.session.request
        match merge_state.next_call(request, on_hold=merge_waits(self.session)):
            case None:
                return
            case "merge":
                await self._merge(request)
            case "update":
                await self._update(request)
            case "dequeue":
                await self._dequeue(request.seen)
            case "rerun":
                await self._rerun(request.seen)
        await self._look()

    async def _look(self) -> bool:
        """Read the forge and apply the rules. False if the session changed, so another look is due."""
        daemon, session = self._daemon, self.session
        basis = self._judged = self._basis(session)
        seen = await self._snapshot(session)
        # Someone may have changed it on the forge, and a card must name the branch that it merges into.
        target = check_branch(seen.target or session.target)
        policy = _policy(daemon.config, self.vigne)
        asked = session.merge_request and session.merge_request.asked
        followed = merge_state.ready(seen) or (asked and seen.state == "open" and not seen.conflict)
        inspection = await self._inspect(session.but(target=target), seen) if followed else None
        if inspection and inspection.conflict:
            # A forge takes a while to notice.
            seen = seen.but(conflict=True)
        starts = {
            name: evidence
            for duty in daemon.duties
            for name, start in duty.evidence.items()
            if (evidence := start(daemon.config, session, seen))
        }
        request, actions = review(session, seen, policy, inspection, starts)
        if Action(Step.FINISH) in actions and await daemon.bus.queued(session.address):
            # Someone has more to say, so the session counts as busy.
            request, actions = review(session.but(busy=True), seen, policy, inspection, starts)
        material = [await self._fetch(seen, action) for action in actions]
        # The basis leaves rest out while the merge request is open, and this look may have found it over.
        rest_changed = seen.state != "open" and merge_state.at_rest(self.session) != merge_state.at_rest(
            session
        )
        if self._basis(self.session) != basis or rest_changed:
            self.due.set()
            return False
        self._unused = None
        with daemon.store.change() as change:
            before = change.session(session.id)
            sessions.redirect(
                change, before, merge_state.noting_merge(before.but(merge_request=request, target=target))
            )
            session = change.session(session.id)
            self._judged = self._basis(session)
            for action, fetched in zip(actions, material, strict=True):
                carry_out(
                    change, change.session(session.id), daemon.vigne(self.vigne), policy, action, fetched
                )
        if merge_state.needs_opening(session):
            self.due.set()
        return True

    async def _inspect(self, session: Session, seen: Snapshot) -> Inspection:
        """Read the change, once: the end of a turn often voids the first look at its commit."""
        request, settings = session.merge_request, self._daemon.config.forge_settings(self.vigne)
        known = request and (request.seen.number, request.inspection, request.approval, request.looked)
        key = seen.number, seen.head, seen.base, session.target, known, settings
        # With no base from the forge, only a fetch tells whether the target has moved.
        if not (self._unused and self._unused[0] == key and self._unused[1].read and seen.base):
            self._unused = key, await inspect(self._daemon, session, seen)
        return self._unused[1]

    async def _snapshot(self, session: Session) -> Snapshot:
        try:
            if merge_state.needs_opening(session):
                if session.merged_heads:
                    # A forge deletes a merged branch a moment later, with whatever was pushed in between.
                    await self._scm.create_branch(session.branch, session.work.head)
                default_branch = self._daemon.vigne(self.vigne).default_branch
                seen = await self._scm.open(proposal(session, default_branch))
            else:
                seen = await self._scm.snapshot(session.request.seen.number)
            if cards.may_run(session, seen.pipeline) and isinstance(scm := self._scm, Unblocking):
                await scm.unblock(seen.number, seen.pipeline)
                seen = await scm.snapshot(seen.number)
        except PinardError:
            self.mark(stale=True)
            raise
        takers = [duty.takes_comment for duty in self._daemon.duties if duty.takes_comment]
        left = (c for c in seen.comments if not any(takes(self._daemon, self.vigne, c) for takes in takers))
        return seen.but(comments=tuple(c.but(body=self._daemon.redact(c.body)) for c in left))

    async def _fetch(self, seen: Snapshot, action: Action) -> Fetched:
        run = action.pipeline
        failed = run if run and (run.checks is Checks.FAILED or run.blocked) else None
        return Fetched(
            log=self._daemon.redact(await self._scm.failure_log(failed)) if failed else "",
            files=await self._scm.changes(seen.number, seen.head) if action.step is Step.BLOCKED else [],
        )

    async def _reply(self) -> None:
        if not (request := self.session.merge_request):
            return
        for reply in request.replies:
            for discussion in reply.discussions:
                # The forge knows the key, so a crash before the record is saved posts nothing twice.
                key = digest(f"{reply.message} {discussion}")
                await self._scm.reply(request.seen.number, discussion, self._daemon.redact(reply.text), key)
            self._amend(partial(_without, reply))

    async def _merge(self, request: MergeRequest) -> None:
        assert request.approval
        message = merge_message(self.session, request.approval)
        result = await self._scm.merge(request.seen.number, request.approval.commit, message)
        # A rule that has only just come to show is waited for, like any other.
        if result.outcome == "refused" and not (await self._scm.snapshot(request.seen.number)).blockers:
            self._refuse(result.reason or "The forge refused.")
        elif result.outcome == "merged":
            # The other cards of this project now stand on another base.
            for poll_now in self._daemon.on_webhook:
                poll_now(self.vigne)

    async def _update(self, request: MergeRequest) -> None:
        seen = request.seen
        try:
            if request.approval and request.approval.updates >= _MOST_UPDATES:
                raise Refused(
                    f"It was brought up to date {_MOST_UPDATES} times, and {self.session.target} moved again "
                    "before its checks had ended. Approve it at a quieter time, or use a merge queue."
                )
            if not isinstance(scm := self._scm, Updating):
                raise Refused(f"It must be brought up to date with {self.session.target} first.")
            await scm.update_branch(seen.number, seen.head)
        except Refused as refusal:
            self._refuse(str(refusal))
        else:
            self._amend(partial(merge_state.updating, seen=seen))

    async def _dequeue(self, seen: Snapshot) -> None:
        if isinstance(scm := self._scm, Queueing):
            await scm.dequeue(seen.number)
        self._amend(lambda request: request.but(joined=False))

    async def _rerun(self, seen: Snapshot) -> None:
        try:
            if not isinstance(scm := self._scm, Rerunning):
                raise Refused("This forge's plugin cannot start them. Run them again on the forge.")
            await scm.rerun(seen.number, seen.pipeline)
        except Refused as refusal:
            why = Part(text=self._daemon.redact(str(refusal)))
            with self._daemon.store.change() as change:
                change.tell(
                    self.session, Card(title="The checks were not run again.", tone="bad", parts=(why,))
                )
        self._amend(lambda request: request.but(unblocked=""))

    def _refuse(self, reason: str) -> None:
        self._amend(partial(merge_state.refused, reason=self._daemon.redact(reason)))

    def _amend(self, how: Callable[[MergeRequest], MergeRequest]) -> None:
        with self._daemon.store.change() as change:
            session = change.session(self._id)
            if session.merge_request:
                sessions.save(change, session.but(merge_request=how(session.merge_request)))

    @property
    def _scm(self) -> Scm:
        """The vigne's forge. It is never kept: a reload may replace it."""
        return self._daemon.forges.scm(self.vigne)

    def _basis(self, session: Session) -> object:
        """What the rules read. A look at the forge is void once any of it has changed."""
        request, config = session.merge_request, self._daemon.config
        # Parking costs an open merge request no look.
        may_end = request and request.seen.state != "open" and merge_state.at_rest(session)
        settings = config.forge_settings(self.vigne), config.people, merge_waits(session)
        return session.work, session.busy, may_end, request and request.but(stale=False), settings


def _without(reply: OwedReply, request: MergeRequest) -> MergeRequest:
    return request.but(replies=tuple(other for other in request.replies if other != reply))


def _policy(config: Config, name: str) -> Policy:
    def approver(user: str) -> str:
        actor = trust.forge_user(config, name, user)
        return actor.name if actor.may(Role.APPROVER) else ""

    vigne, trusted = config.vigne(name), partial(trust.trusted, config, name)
    return Policy(
        vigne.circuit_breaker,
        vigne.auto_merge,
        vigne.monitor_post_merge,
        trusted,
        approver,
        reactions=vigne.reactions.rules(),
        bots=vigne.reactions.bot_comment.bots,
        ignored=vigne.reactions.bot_comment.ignore,
        people={name: person.role.covers(Role.APPROVER) for name, person in config.people.items()},
    )
