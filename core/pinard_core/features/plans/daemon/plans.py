"""Proposes plans, starts those that a person has accepted, and keeps their records up to date."""

import logging

from pinard_core.agent_side.conductor_tools import Proposal, Task
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import changes_to, reconcile, together
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.plans.asks import PLAN, ProposedPlan
from pinard_core.features.plans.model import Plan, Step, check_targets, checked, waiting
from pinard_core.features.plans.views import proposal_parts
from pinard_core.features.sessions.daemon import drafts
from pinard_core.features.sessions.daemon.drafts import SpawnOptions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Origin, Session
from pinard_core.store.change import Change
from pinard_core.system.service import woken

log = logging.getLogger(__name__)

_MOST_OPEN = 10


async def propose(daemon: Daemon, proposal: Proposal, *, by: str, origin: Origin) -> Ask:
    """Opens the plan's ask, or raises why not. `origin` is where the goal was given."""
    proposal = checked(proposal, daemon.config.vignes)
    sessions: dict[str, Session] = {}
    for task in proposal.tasks:
        sessions[task.name] = await _draft(daemon, task, sessions, by, origin)
    steps = tuple(_step(task, sessions[task.name]) for task in proposal.tasks)
    with daemon.store.change() as change:
        plan = Plan(
            id="", title=proposal.title, steps=steps, origin=origin, proposed_by=by, created_at=change.now
        )
        return _offer(change, plan)


async def _draft(daemon: Daemon, task: Task, earlier: dict[str, Session], by: str, origin: Origin) -> Session:
    model, target = (task.model, task.target) if isinstance(task, Step) else ("", "")
    # Each session has a thread of its own.
    options = SpawnOptions(by, origin.but(thread="", message=""), task.agent, model, task.parcelle, target)
    try:
        session = await drafts.with_deadline(drafts.draft(daemon, task.vigne, task.task, options), "answer")
        for name in task.after:
            check_targets(earlier[name], session, f"'{name}'")
    except PinardError as error:
        raise Refused(f"Task '{task.name}': {error}") from error
    return waiting(session, [earlier[name] for name in task.after])


def _step(task: Task, draft: Session) -> Step:
    settled = draft.model_dump(include={"parcelle", "agent", "model", "target"})
    return Step.model_validate(task.model_dump() | settled)


def _offer(change: Change, plan: Plan) -> Ask:
    """Open the ask. A conductor that was cut short may propose the same again, so a repeat opens none."""
    for running in change.live(Plan).values():
        if _work(running) == _work(plan):
            raise Refused(f"{running.started_by} has already started these tasks, as plan {running.id}.")
    for ask, earlier in _proposed(change):
        if _thread(earlier) == _thread(plan) and earlier.steps == plan.steps:
            return ask
        if _thread(earlier) == _thread(plan) and earlier.title == plan.title:
            change.save(ask.but(outcome="Outdated: a newer plan replaces it."))
    if len(_proposed(change)) >= _MOST_OPEN:
        raise Refused(f"{_MOST_OPEN} plans are waiting for a decision, which is the limit.")
    title, parts = f"Start this plan? {plan.title}", proposal_parts(plan)
    ask = open_ask(change, None, PLAN, title, parts, ProposedPlan(plan=plan), plan.origin)
    change.audit(plan.proposed_by, "daemon", "propose_plan", ask.id, plan.title)
    return ask


def _work(plan: Plan) -> set[tuple[str, str, str]]:
    return {(step.vigne, step.target, step.task) for step in plan.steps}


def _thread(plan: Plan) -> Origin:
    return plan.origin.but(message="")


def _proposed(change: Change) -> list[tuple[Ask, Plan]]:
    return [(ask, _plan_in(ask)) for ask in open_asks(change, PLAN)]


def _plan_in(ask: Ask) -> Plan:
    return ProposedPlan.of(ask).plan.but(id=ask.id)


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    if decision.option == "start":
        change.save(_plan_in(ask).but(started_by=decision.by, created_at=change.now))


async def _start_forever(daemon: Daemon) -> None:
    accepted = changes_to(daemon, Plan)
    while True:
        for plan in daemon.store.live(Plan).values():
            if plan.starting:
                await _start(daemon, plan)
        await woken(accepted, None)


async def _start(daemon: Daemon, plan: Plan) -> None:
    """Start all its sessions in one write, or none. They are drafted afresh, as settings may have changed."""
    sessions: dict[str, Session] = {}
    try:
        for step in plan.steps:
            sessions[step.name] = await _draft(daemon, step, sessions, plan.started_by, plan.origin)
    except Exception as error:
        # Whatever a plugin raises: otherwise this plan would stop the daemon at each start.
        log.exception("Plan %s could not start.", plan.id)
        with daemon.store.change() as change:
            change.save(plan.but(failure=daemon.redact(str(error))))
        return
    with daemon.store.change() as change:
        for session in sessions.values():
            drafts.start(change, session.but(plan=plan.id, queued_at=utc_now()))
            change.audit(plan.started_by, "daemon", "spawn", session.id, f"plan {plan.id}: {session.title}")
        change.save(plan.but(steps=tuple(_tracked(step, sessions[step.name]) for step in plan.steps)))


def _track(daemon: Daemon, change: Change) -> None:
    live = change.live(Session)
    # A session that is restored brings its plan back.
    for id in {*change.live(Plan), *(session.plan for session in live.values() if session.plan)}:
        if (plan := change.get(Plan, id)) and not plan.starting:
            steps = (
                step
                if step.over and step.session not in live
                else _tracked(step, change.session(step.session))
                for step in plan.steps
            )
            change.save(plan.but(steps=tuple(steps)))


def _tracked(step: Step, session: Session) -> Step:
    return step.but(
        session=session.id,
        status=session.status,
        url=session.merge_request.seen.url if session.merge_request else "",
        merged=step.merged or session.merged,
        over=session.ended,
    )


DUTY = Duty(
    together(_start_forever, reconcile(_track, lambda record: isinstance(record, Session) and record.plan)),
    effects={PLAN.name: _decided},
)
