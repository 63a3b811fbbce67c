"""Each started plan's one message, edited in place where its goal was given."""

from functools import partial

from pinard_bot.outbound.chat_state import Shown
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.poster import Slot
from pinard_core.features.plans.model import Plan
from pinard_core.features.plans.views import plan_card
from pinard_core.model.cards import Card


class Plans:
    def __init__(self, context: Context) -> None:
        self._context = context
        # Plans whose message may be out of date.
        self._latest: dict[str, Plan] = {}

    async def start(self) -> None:
        """Take up the live plans, and the messages of those that ended while the bot was away."""
        view = self._context.view
        shown = {note.about for note in self._context.notes.of(Shown).values() if note.kind == "plan"}
        for id in shown | view.live(Plan).keys():
            if plan := await view.get(Plan, id):
                self.changed(plan)

    def changed(self, plan: Plan) -> None:
        self._latest[plan.id] = plan
        self._context.tasks.schedule(("plan", plan.id), partial(self._show, plan.id))

    async def _show(self, id: str) -> None:
        if not (plan := self._latest.get(id)):
            return
        if place := self._context.place_of_goal(plan.origin):
            # Its note outlasts the plan, which a restore can revive, and goes with the thread's.
            thread = self._context.notes.thread_at(place)
            slot = Slot("plan", thread.id if thread else "", id)
            await self._context.poster.show(slot, place, partial(self._draw, id))
        if self._latest[id] is plan:
            del self._latest[id]

    def _draw(self, id: str, _posted: bool) -> Card:
        plan, redact = self._latest[id], self._context.poster.redact
        # Before the card clips a task, which could cut a secret in two.
        return plan_card(plan.but(steps=tuple(step.but(task=redact(step.task)) for step in plan.steps)))
