"""Each session's root message, edited in place, and its thread: under the root, or the one that it joins."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from pinard_bot.model.cards import conductor_card, session_card, thread_status
from pinard_bot.model.merged import with_merge
from pinard_bot.model.platform import HasStatus, Rejected, ThreadStatus
from pinard_bot.model.progress_cards import with_progress
from pinard_bot.outbound.chat_state import Heard, Mark, Shown, Thread, long_ago
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import retry
from pinard_bot.outbound.poster import Slot
from pinard_core.features.descriptions.model.credits import LINKS, ThreadLink
from pinard_core.model.cards import Card
from pinard_core.model.errors import PinardError
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Origin, Session
from pinard_core.system.service import woken

log = logging.getLogger(__name__)

_ROOT_SECONDS = 60


class Roots:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._notes = context.notes
        # Sessions whose root may be out of date.
        self._latest: dict[str, Session] = {}
        self._refusals: dict[str, str] = {}
        self._watchers: dict[str, asyncio.Event] = {}
        self._statuses: dict[str, ThreadStatus] = {}
        # By session: draws the progress of its first turn, while that runs.
        self.progress: dict[str, Callable[[], Card]] = {}
        # Each is called with a thread's name once it is open.
        self.on_opened: list[Callable[[str], None]] = []

    async def start(self) -> set[str]:
        """Take up every live session, and those that ended while the bot was away. Returns their names."""
        view, threads = self._context.view, self._notes.of(Thread)
        revision = view.revision
        mark = self._notes.of(Mark).get("view")
        names = {*view.live(Session), *(name for name, thread in threads.items() if not thread.ended_at)}
        for session in await view.ended_records(Session, mark.revision) if mark else ():
            if session.id not in threads or threads[session.id].ended_at != session.since:
                names.add(session.id)
        found = [await view.get(Session, name) for name in names]
        for session in sorted(filter(None, found), key=lambda session: session.created_at):
            if not self._is_silent(session):
                await self._thread(session)
            # It may have changed while the others were saved.
            self.changed(await view.get(Session, session.id) or session)
        await self._notes.save(Mark(revision=revision))
        return names

    def changed(self, session: Session) -> None:
        if not self._is_silent(session):
            self.open(session)

    def redraw(self, name: str) -> None:
        if session := self._context.view.current(Session, name):
            self.changed(session)

    def _is_silent(self, session: Session) -> bool:
        """Whether it is a conductor with no thread of its own, which it gets once it has something to say."""
        return session.conducts and not (session.id in self._notes.of(Thread) or session.id in self._latest)

    def open(self, session: Session) -> None:
        self._latest[session.id] = session
        self._context.tasks.schedule(("root", session.id), partial(self._show, session.id))

    async def refusal(self, name: str) -> str:
        """Why the platform will not take a new session's root. Empty if it did, or has not said."""
        if name not in self._refusals and not self._context.thread_of(name):
            await woken(self._watchers.setdefault(name, asyncio.Event()), _ROOT_SECONDS)
            self._watchers.pop(name, None)
        return self._refusals.get(name, "")

    def opening(self, channel: str) -> list[str]:
        """The sessions that people may already be addressing in that channel, with no thread noted yet."""
        shown = self._notes.of(Shown)
        return [
            name
            for name, thread in self._notes.of(Thread).items()
            if (thread.place.channel, thread.place.thread, thread.ended_at) == (channel, "", None)
            and (Slot("root", name).key in shown or thread.threading != "new")
        ]

    async def _thread(self, session: Session) -> Thread | None:
        known = self._notes.of(Thread).get(session.id)
        if known and (known.place.thread or self._context.poster.posted(Slot("root", session.id))):
            return known
        if not known and session.ended and long_ago(session.since, utc_now()):
            # Its note was pruned, and its root is not to be posted again.
            return None
        if not (place := self._context.place_of_root(session)):
            return None
        thread = Thread(
            id=session.id,
            place=place.but(thread="", message=""),
            threading=session.threading if place.thread or place.message else "new",
            began=session.created_at.timestamp(),
            sealed=session.private and bool(place.thread),
            title=self._redacted(session).title,
        )
        return known if known == thread else await self._notes.save(thread)

    async def _place(self, session: Session, thread: Thread) -> Origin:
        """Where to post the root. If the session began at a message, this opens the thread under that."""
        if posted := self._context.poster.posted(Slot("root", session.id)):
            return posted.but(message="")
        place = self._context.place_of_root(session) or thread.place
        if not place.message:
            return place
        try:
            return place.but(thread=await self._open_thread(place, session), message="")
        except Rejected:
            # The message was deleted, or can have no thread.
            return thread.place

    async def _open_thread(self, message: Origin, session: Session) -> str:
        # In the terminal, people type a thread's name to enter it.
        name = session.id if self._context.local else self._redacted(session).title or session.id
        return await retry(partial(self._context.platform.open_thread, message, name))

    def _redacted(self, session: Session) -> Session:
        """The task is redacted before a card clips it, which could cut a secret in two."""
        redact = self._context.poster.redact
        return session.but(task=redact(session.task), subject=redact(session.subject))

    async def _show(self, name: str) -> None:
        if not (session := self._latest.get(name)):
            return
        if thread := await self._thread(session):
            draw, refused = partial(self._draw, name), partial(self._refused, name)
            place = await self._place(session, thread)
            root = await self._context.poster.show(Slot("root", name), place, draw, refused)
            self._refusals.pop(name, None)
            if root and not thread.place.thread:
                await self._open(session, root)
            report_link(self._context, session)
            self._context.tasks.schedule(("status", name), partial(self._show_status, session))
            thread = self._notes.of(Thread)[name]
            if thread.ended_at != (ended_at := session.since if session.ended else None):
                await self._notes.save(thread.but(ended_at=ended_at))
        if self._latest[name] is session:
            del self._latest[name]

    def _draw(self, name: str, _posted: bool) -> Card | None:
        session = self._latest[name]
        if session.ended and name in self._refusals:
            # Killing the session is how people get rid of a channel that the bot cannot enter.
            return None
        if session.conducts:
            return conductor_card(session)
        card = session_card(self._redacted(session), self._notes.of(Thread)[name].threading)
        if not self._context.local:
            card = with_merge(card, session)
        progress = self.progress.get(name) if session.busy else None
        return with_progress(card, progress()) if progress else card

    async def _show_status(self, session: Session) -> None:
        """Set the platform's own status on the thread. The root says the same, so it may fail."""
        platform, status = self._context.platform, thread_status(session)
        place = self._context.thread_of(session.id)
        if session.conducts or not (place and isinstance(platform, HasStatus)):
            return
        if self._notes.session_at(place) != session.id or self._statuses.get(session.id) == status:
            return
        user = next(iter(self._context.accounts([session.started_by])), "")
        try:
            await retry(partial(platform.show_status, place, status, self._redacted(session).title, user))
        except PinardError as error:
            log.info("A thread's status was not shown: %s", error)
        else:
            self._statuses[session.id] = status
        if session.ended:
            self._statuses.pop(session.id, None)

    def _refused(self, name: str, problem: str) -> None:
        self._refusals[name] = problem
        self._wake(name)

    def _wake(self, name: str) -> None:
        if watcher := self._watchers.get(name):
            watcher.set()

    async def _open(self, session: Session, root: Origin) -> None:
        name, origin = session.id, session.origin
        place = root.but(thread=root.thread or await self._open_thread(root, session), message="")
        heard = Heard.id_at(place.channel, place.thread)
        if root.thread and origin.thread and heard not in self._notes.of(Heard):
            # What people said there before the task is not a reply to the session.
            await self._notes.save(Heard(id=heard, cursor=origin.message or root.message))
        thread = self._notes.of(Thread)[name]
        await self._notes.save(thread.but(place=place, threading=thread.threading if root.thread else "new"))
        self._wake(name)
        self.opened(name)

    def opened(self, name: str) -> None:
        for callback in self.on_opened:
            callback(name)


def report_link(context: Context, session: Session) -> None:
    """Tell the daemon the thread's address, for the merge request, until the session's record has it."""
    known = context.platform.name in session.threads
    if (thread := context.thread_of(session.id)) and not (known or context.local or session.conducts):
        context.tasks.schedule(("link", session.id), partial(_report, context, session.id, thread))


async def _report(context: Context, session: str, thread: Origin) -> None:
    try:
        url = await retry(partial(context.platform.link, thread))
    except Rejected:
        url = ""
    link = ThreadLink(session=session, surface=context.platform.name, url=url)
    await context.bus.notes.put(f"{LINKS}.{link.surface}.{session}", link)
