"""What people see of a plan: the proposal, and the one card that tracks it."""

from pinard_core.features.plans.model import Plan, Step
from pinard_core.model.cards import Card, Part, Tone
from pinard_core.model.sessions import NEEDS_A_PERSON, Status
from pinard_core.model.text import headline, plural

_WORDS: dict[str, str] = {
    "": "starting",
    Status.MERGEABLE: "ready to merge",
    Status.REVIEWING: "in review",
    Status.CI_QUEUED: "checks queued",
    Status.CI_RUNNING: "checks running",
    Status.CI_FAILED: "checks failed",
    Status.CI_BLOCKED: "checks not run",
    Status.CIRCUIT_BREAKER: "checks keep failing",
    Status.MR_CLOSED: "closed without merging",
    Status.DONE: "ended without merging",
}


def proposal_parts(plan: Plan) -> tuple[Part, ...]:
    """The parts of a plan's ask. Nothing is clipped: these are the words that the agents get."""
    sessions = plural(len(plan.steps), "session")
    summary = Part(text=f"Proposed by {plan.proposed_by}. Start makes {sessions}, in your name.")
    return (summary, *(Part(label=_label(step), text=f"{_terms(step)}\n{step.task}") for step in plan.steps))


def _label(step: Step) -> str:
    return f"{step.name} ({step.vigne})"


def _terms(step: Step) -> str:
    when = f"Starts after {', '.join(step.after)}" if step.after else "Starts at once"
    parcelle = f"workstream {step.parcelle}" if step.parcelle != step.vigne else ""
    driver = f"{step.agent} ({step.model})" if step.model else step.agent
    return " · ".join(filter(None, (when, f"merges into {step.target}", parcelle, driver)))


def plan_card(plan: Plan) -> Card:
    title, started = f"Plan: {plan.title}", f"started by {plan.started_by} · plan {plan.id}"
    if plan.failure:
        parts = (Part(label="Nothing was started", text=plan.failure),)
        return Card(title=title, tone="bad", parts=parts, footer=started)
    return Card(
        title=title,
        tone=_tone(plan),
        parts=tuple(_progress(plan, step) for step in plan.steps),
        footer=f"{sum(step.merged for step in plan.steps)} of {len(plan.steps)} merged · {started}",
    )


def _progress(plan: Plan, step: Step) -> Part:
    facts = " · ".join(filter(None, (step.session, step.url)))
    return Part(
        label=f"{_label(step)}: {status_words(plan, step)}", text=f"{headline(step.task)}\n{facts}".strip()
    )


def status_words(plan: Plan, step: Step) -> str:
    if step.merged:
        return "merged"
    awaited = [other.name for other in plan.steps if other.name in step.after and not other.merged]
    if step.status == Status.WAITING and awaited:
        return f"waiting for {', '.join(awaited)}"
    return _WORDS.get(step.status, step.status.replace("_", " "))


def _tone(plan: Plan) -> Tone:
    left = [step for step in plan.steps if not step.merged]
    if not left:
        return "good"
    if plan.ended:
        return "bad"
    return "attention" if any(step.over or step.status in NEEDS_A_PERSON for step in left) else "busy"
