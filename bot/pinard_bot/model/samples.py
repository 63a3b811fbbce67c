"""One of each kind of card, made by the real builders from made-up records, for `pinard doctor --live`."""

from datetime import datetime

from pinard_bot.model.cards import btw_card, session_card, status_card
from pinard_bot.model.fitting import shorten
from pinard_bot.model.platform import PostKind
from pinard_bot.model.progress_cards import LiveTurn
from pinard_core.features.merges.model.batches import MERGE_CARD
from pinard_core.features.merges.model.words import approval_parts, merged_card
from pinard_core.features.plans.model import Plan, Step
from pinard_core.features.plans.views import plan_card
from pinard_core.model.asks import Ask, ask_card
from pinard_core.model.cards import Card, Part
from pinard_core.model.events import BtwReply
from pinard_core.model.forge import Checks, MergeRequest, Pipeline, Snapshot
from pinard_core.model.messages import Output
from pinard_core.model.sessions import Origin, Runtime, Session, State

TITLE = "A test by pinard doctor, which deletes itself"
# Only the edited root has this.
EDITED = "now edited"
DIFF = "--- a/footer.py\n+++ b/footer.py\n@@ -1 +1 @@\n-YEAR = 1999\n+YEAR = today().year\n"
_ANSWER = (
    "## The cause\n\nThe year was **fixed** in `footer.py`:\n\n```python\nYEAR = 1999\n```\n\n"
    "- One item\n- Another, with <b> & é\n\n| File | Lines |\n|---|---|\n| footer.py | 1 |"
)


def root(now: datetime, *, edited: bool = False) -> Card:
    session = _session(now)
    if edited:
        session = session.but(task=f"{TITLE}, {EDITED}", state=State.IDLE, busy=False)
    return _inert(session_card(session))


def replies(now: datetime, limit: int) -> dict[str, tuple[PostKind, Card]]:
    """The cards for the thread, by name. `limit` is the platform's, in characters."""
    session, turn = _session(now), LiveTurn()
    turn.add(Output(kind="plan", text="✓ Find the cause\n→ Fix it\n○ Run the tests"))
    turn.add(Output(kind="tool", text="Read footer.py"))
    ask = Ask(id="sample", kind="permission", session=session.id, title="A sample request", created_at=now)
    command, merge = Part(style="code", text="pytest -q"), approval_parts(session, session.request)
    step = Step(name="footer", vigne="sample", task="Fix the year", target="main", status="working")
    plan = Plan(
        id="sample", title=TITLE, steps=(step,), origin=session.origin, proposed_by="", created_at=now
    )
    side = BtwReply(btw_id="sample", question="Is this real?", response="No, it is a sample.")
    longest = Card(parts=(Part(style="markdown", text="This card is as long as one can be.\n" * limit),))
    cards: dict[str, tuple[PostKind, Card]] = {
        "progress": ("progress", turn.card(str)),
        "permission": ("ask", ask_card(ask.but(parts=(command,)))),
        "answer": ("answer", Card(parts=(Part(style="markdown", text=_ANSWER),))),
        "side answer": ("answer", btw_card(session.id, side)),
        "diff": ("notice", Card(parts=(Part(style="diff", label="footer.py", text=DIFF),))),
        "merge": ("ask", ask_card(ask.but(kind=MERGE_CARD, parts=merge))),
        "notice": ("notice", merged_card(session, session.request)),
        "plan": ("plan", plan_card(plan.but(started_by=session.started_by))),
        "status": ("notice", status_card([session], 0, ())),
        "longest": ("answer", shorten(longest, limit, "That is the limit.")),
    }
    return {name: (kind, _inert(card)) for name, (kind, card) in cards.items()}


def _session(now: datetime) -> Session:
    seen = Snapshot(number=1, head="0" * 40, pipeline=Pipeline(checks=Checks.PASSED))
    return Session(
        id="sample",
        vignoble="sample",
        parcelle="sample",
        vigne="sample",
        task=TITLE,
        agent="no agent",
        branch="pinard/sample",
        target="main",
        workspace="",
        started_by="pinard doctor",
        origin=Origin(surface="cli"),
        created_at=now,
        since=now,
        queued_at=now,
        state=State.WORKING,
        reason="",
        runtime=Runtime.RUNNING,
        busy=True,
        merge_request=MergeRequest(seen=seen),
    )


def _inert(card: Card) -> Card:
    """The card, with buttons that name no verb, session or ask: a running bot gets their clicks."""
    buttons = (button.but(action=f"sample:{number}") for number, button in enumerate(card.buttons))
    return card.but(buttons=tuple(buttons))
