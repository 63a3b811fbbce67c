import re

from pinard_bot.model import cards
from pinard_bot.model.cards import event_card, help_card, session_card, status_card
from pinard_bot.model.fitting import whole_text
from pinard_bot.model.grammar import parse_action
from pinard_bot.model.vocabulary import VERBS
from pinard_core.model.events import TurnStarted
from pinard_core.model.sessions import Origin, Runtime, State, Status
from tests.support.records import a_session

THREAD = Origin(surface="slack", channel="C1", thread="1.0")


def verbs(card):
    return [parse_action(button.action).verb for button in card.buttons]


def test_a_root_offers_what_makes_sense_now():
    running = a_session(runtime=Runtime.RUNNING)
    assert verbs(session_card(running.but(state=State.WORKING, busy=True))) == ["interrupt", "kill"]
    assert verbs(session_card(running.but(state=State.IDLE))) == ["kill"]
    assert verbs(session_card(running.but(state=State.TERMINATED, reason="killed"))) == ["restore"]
    assert verbs(session_card(running.but(state=State.DONE, reason="merged"))) == []


def test_a_long_status_keeps_what_needs_a_person_and_counts_the_rest():
    sessions = [a_session(f"api--api-{number:06}") for number in range(40)]
    stuck = a_session("api--api-stuck", state=State.STUCK, runtime=Runtime.STOPPED)
    text = whole_text(status_card([*sessions, stuck], 0, ["Invite the bot."]))
    assert "41 sessions" in text
    assert "Invite the bot." in text
    assert "Stuck: Fix the login redirect\napi--api-stuck" in text
    assert "And 16 more" in text


def test_help_names_every_verb_and_project():
    card = help_card(["api", "web"])
    assert VERBS.keys() <= set(re.findall(r"\w+", f"{whole_text(card)} {card.footer}"))
    assert "api, web" in whole_text(card)


def test_a_thread_repeats_only_messages_that_were_typed_elsewhere():
    turn = TurnStarted(message="m", sender="lead", excerpt="Add a test", origin=Origin(surface="cli"))
    assert whole_text(event_card(turn, a_session(), THREAD)) == "From lead (cli)\n\nAdd a test"
    assert event_card(turn.but(origin=THREAD.but(message="2.0")), a_session(), THREAD) is None
    assert event_card(turn.but(excerpt="Fix the login…"), a_session(), THREAD) is None
    assert event_card(turn.but(cause="pipeline_failed"), a_session(), THREAD) is None


def test_every_status_has_its_words():
    assert cards._STATUSES.keys() == set(Status)
