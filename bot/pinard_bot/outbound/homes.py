"""Each person's queue on a page of their own, such as Slack's App Home, from the first time they open it."""

import contextlib
from collections.abc import Iterator
from functools import partial

from pinard_bot.model.cards import said
from pinard_bot.model.fitting import reworded, shorten
from pinard_bot.model.platform import HasHomes, Rejected
from pinard_bot.model.queue_cards import home_cards, queue_of
from pinard_bot.outbound.chat_state import Visitor
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import retry
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card
from pinard_core.model.errors import Refused
from pinard_core.model.record import Stored
from pinard_core.model.roles import Directory, Role, Speaker
from pinard_core.model.sessions import Session

_ANSWER_CHARACTERS = 2000


class Homes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._drawn: dict[str, list[Card]] = {}
        self._answers: dict[str, Card] = {}

    def opened(self, user: str, answer: Card | None) -> None:
        self._drawn.pop(user, None)
        self._answers.pop(user, None)
        if answer:
            self._answers[user] = shorten(answer, _ANSWER_CHARACTERS, "That is cut short to fit.")
        self._look(user)

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        self._look_at_all()
        self._context.view.listeners.append(self._changed)
        try:
            yield
        finally:
            self._context.view.listeners.remove(self._changed)

    def _changed(self, record: Stored) -> None:
        if isinstance(record, Ask | Session | Directory):
            self._look_at_all()

    def _look_at_all(self) -> None:
        for user in self._context.notes.of(Visitor):
            self._look(user)

    def _look(self, user: str) -> None:
        self._context.tasks.schedule(("home", user), partial(self._keep, user))

    async def _keep(self, user: str) -> None:
        context = self._context
        if not isinstance(platform := context.platform, HasHomes):
            return
        speaker = Speaker(surface=platform.name, user=user)
        if context.identify(speaker).role and user not in context.notes.of(Visitor):
            await context.notes.save(Visitor(id=user))
        try:
            await retry(partial(self._draw, platform, speaker))
            context.problems.clear("home")
        except Rejected as error:
            context.problems.note("home", f"The Home tab is not kept up to date. {error}")
        if not context.identify(speaker).role:
            # Only now, so that someone who was removed is not left looking at the queue.
            await context.notes.forget(Visitor, user)
            self._drawn.pop(user, None)

    async def _draw(self, platform: HasHomes, speaker: Speaker) -> None:
        if (cards := self._cards(speaker)) != self._drawn.get(speaker.user):
            await platform.show_home(speaker.user, cards)
            self._drawn[speaker.user] = cards

    def _cards(self, speaker: Speaker) -> list[Card]:
        actor, redact = self._context.identify(speaker), self._context.poster.redact
        try:
            actor.require(Role.VIEWER, "see the queue")
        except Refused as error:
            return [said(str(error))]
        answer = [reworded(self._answers[speaker.user], redact)] if speaker.user in self._answers else []
        return answer + home_cards(queue_of(self._context.view, actor), actor, redact)
