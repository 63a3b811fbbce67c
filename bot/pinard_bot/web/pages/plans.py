"""A plan's card: how far each of its tasks is."""

from collections.abc import Callable

from markupsafe import Markup

from pinard_bot.web.pages.markup import badge, card_html, h, moment, outside_link, session_path
from pinard_core.features.plans.model import Plan, Step
from pinard_core.features.plans.views import plan_card, status_words
from pinard_core.model.cards import Tone
from pinard_core.model.sessions import NEEDS_A_PERSON, Status
from pinard_core.model.text import headline


def plan_html(plan: Plan, redact: Callable[[str], str]) -> Markup:
    if plan.failure:
        return card_html(plan_card(plan.but(title=redact(plan.title), failure=redact(plan.failure))))
    merged, count = sum(step.merged for step in plan.steps), len(plan.steps)
    return h(
        "article.card.plan",
        h(".line", h("h3", redact(plan.title)), h("span.muted", f"{merged} of {count} merged")),
        h("progress", value=merged, max=count, aria_label="Merged tasks"),
        h("ol.runs", [_step(plan, step, headline(redact(step.task))) for step in plan.steps]),
        h("footer", f"Started by {plan.started_by} · ", moment(plan.created_at)),
    )


def _step(plan: Plan, step: Step, title: str) -> Markup:
    words = status_words(plan, step)
    return h(
        "li",
        badge(words[:1].upper() + words[1:], _tone(step)),
        h(
            "span.grow",
            h("a", title, href=session_path(step.session)) if step.session else title,
            h("small", f" · {step.name}"),
        ),
        step.url and outside_link("On the forge", step.url),
        h("span.chip", step.vigne),
    )


def _tone(step: Step) -> Tone:
    if step.merged:
        return "good"
    if step.over:
        return "bad"
    if step.status in NEEDS_A_PERSON:
        return "attention"
    return "neutral" if step.status == Status.WAITING else "busy"
