"""What a session's history keeps and shows, with no browser."""

import pytest

from pinard_bot.model.fitting import reworded, whole_text
from pinard_bot.web.pages.history.drawing import entry_html, output_html, queued_html
from pinard_bot.web.pages.history.entries import Window, conversation, placed, timeline
from pinard_core.bus.turn_output import KEPT_CHARACTERS, TurnOutput
from pinard_core.features.sessions.queued import queued
from pinard_core.model.asks import Ask, decide
from pinard_core.model.cards import Part
from pinard_core.model.events import Answer, BtwReply, Decided, TurnEnded, TurnStarted
from pinard_core.model.limits import EVENT_CHARACTERS, MB, MESSAGE_BYTES
from pinard_core.model.messages import InboxMessage, Output
from pinard_core.model.sessions import Origin
from pinard_core.model.text import CONVERSATION, Redactor, clip
from pinard_core.store.decisions import decided
from pinard_core.worker.session.outbox import fitted
from tests.support.records import NOW, a_session, an_actor

SESSION, CONDUCTOR = a_session(), a_session(post="regisseur")
MARKUP = '"><script>alert(1)</script>'
SECRET = "correct-horse-battery-staple"
REDACT = Redactor([SECRET])
DIRECT = Origin(surface="slack", channel="D012")


def clean(card):
    return reworded(card, REDACT)


def shown(event, session=SESSION, reading=conversation):
    return placed(reading(event, session), event.timestamp, 7, clean)


def test_the_parts_of_a_long_answer_hold_every_line_once():
    lines = [f"line{number}" for number in range(50_000)]
    entries = shown(Answer(text="\n".join(lines)))
    read, window = [], Window()
    while True:
        for entry in entries:
            window.add(entry)
        part = [word for entry in window.entries for word in entry.card.parts[0].text.split()]
        assert len(part) < 2500
        read[:0] = part
        if not window.earlier:
            break
        window = Window(window.earlier)
    assert read == lines


@pytest.mark.parametrize(
    ("event", "is_shown"),
    [
        (Answer(text="Yes.", origin=DIRECT), False),
        (Answer(text="Yes.", origin=Origin(surface="discord", thread="80351")), False),
        (Answer(text="Yes.", origin=Origin(surface="slack", channel="C012")), True),
        (Answer(text="Yes.", origin=Origin(surface="web")), True),
        (Decided(outcome="Denied by lead (slack).", origin=DIRECT), False),
        (BtwReply(btw_id="1", response="Yes.", surface="slack"), False),
        (BtwReply(btw_id="1", response="Yes."), False),
        (BtwReply(btw_id="1", response="Yes.", surface="web"), True),
    ],
)
def test_what_may_be_a_direct_message_to_a_conductor_is_left_out(event, is_shown):
    assert shown(event)
    assert bool(shown(event, CONDUCTOR)) is is_shown


def test_an_old_event_gives_the_whole_task_and_says_of_another_message_that_it_is_cut():
    session = SESSION.but(task="long " * 100)
    old = TurnStarted(message=f"task:{session.id}", excerpt=clip(session.task, 300))
    [task], [follow_up] = shown(old, session), shown(old.but(message="web:1"), session)
    assert (whole_text(task.card), task.card.footer) == (session.task, "")
    assert whole_text(follow_up.card) == old.excerpt
    assert "Only the start" in follow_up.card.footer


@pytest.mark.parametrize(("reading", "cut_at"), [(conversation, 7930), (timeline, 200)])
def test_no_cut_leaves_half_of_a_secret(reading, cut_at):
    text = "x" * (cut_at - 15) + SECRET + "x" * 500
    entries = shown(TurnStarted(message="1", excerpt=text), reading=reading)
    words = "".join(whole_text(entry.card) for entry in entries)
    assert "[redacted]" in words
    assert SECRET[:7] not in words


def test_text_stays_text():
    happened = (
        TurnStarted(message="1", sender=MARKUP, excerpt=MARKUP, files=(MARKUP,), cause=MARKUP),
        BtwReply(btw_id=MARKUP, question=MARKUP, response=MARKUP, sender=MARKUP),
        Decided(outcome=MARKUP, title=MARKUP),
        TurnEnded(outcome="interrupted", interrupted_by=MARKUP),
    )
    entries = [entry for e in happened for r in (conversation, timeline) for entry in shown(e, reading=r)]
    [waiting] = queued(SESSION, [InboxMessage(message=MARKUP, sender=MARKUP)], {}, REDACT).messages
    outputs = [output_html(Output(kind=kind, text=MARKUP), REDACT) for kind in ("text", "tool", "plan")]
    for html in (*map(entry_html, entries), queued_html(waiting, clean), *outputs):
        assert "&lt;script&gt;" in html
        assert "<script" not in html


def test_the_largest_message_is_whole_in_its_event_and_no_text_outgrows_the_bus():
    assert fitted('"' * MESSAGE_BYTES) == '"' * MESSAGE_BYTES
    worst, answer = "\x01" * MESSAGE_BYTES, "\x01" * EVENT_CHARACTERS
    assert fitted(worst).endswith("more characters, which are not shown")
    assert len(TurnStarted(message="1", text=fitted(worst)).encode()) < MB * 0.95
    assert len(BtwReply(btw_id="1", question=fitted(worst, answer), response=answer).encode()) < MB * 0.95


def test_the_queue_has_peoples_own_words_as_they_last_left_them():
    unread = [
        InboxMessage(id="edited", message="Typo"),
        InboxMessage(id="withdrawn", message="Oops"),
        InboxMessage(id="feedback", message="It failed", type="pipeline_failed"),
        InboxMessage(id="direct", message="Between us", origin=DIRECT),
        InboxMessage(id="quoting", message=f"Use {SECRET}\n\n{CONVERSATION}\nchatter"),
    ]
    found = queued(CONDUCTOR, unread, {"edited": "Mended", "withdrawn": None}, REDACT)
    assert [message.text for message in found.messages] == ["Mended", "Use [redacted]"]


def test_a_full_queue_fits_the_bus_and_says_what_is_cut():
    found = queued(SESSION, [InboxMessage(message="🍷" * 50_000)] * 200, {}, str)
    assert len(found.encode()) < MB * 0.8
    assert [message.cut for message in found.messages] == [False] * 2 + [True] * 198


def test_a_turns_output_joins_its_words_and_counts_what_it_drops():
    output = TurnOutput(turn="1")
    for kind, text in (("text", "Let me "), ("plan", "→ Look"), ("text", "look."), ("tool", "Read a.py")):
        output = output.then(Output(kind=kind, text=text))
    assert (output.plan, [piece.text for piece in output.pieces]) == ("→ Look", ["Let me look.", "Read a.py"])
    output = output.then(Output(kind="text", text="x" * 2 * KEPT_CHARACTERS))
    assert (output.dropped, [len(piece.text) for piece in output.pieces]) == (2, [KEPT_CHARACTERS])


def test_a_decision_repeats_only_what_the_agent_itself_asked():
    def closed(kind, option):
        ask = Ask(
            id="1", kind=kind, session=SESSION.id, title="T", parts=(Part(text="words"),), created_at=NOW
        )
        return decided(decide(ask, an_actor(), option, "", NOW))

    assert closed("permission", "deny").parts == (Part(text="words"),)
    assert closed("circuit_breaker", "retry").parts == ()
    assert closed("circuit_breaker", "retry").outcome == "Retried by dev (slack)."
