"""A private session's asks appear on no card but their own."""

from types import SimpleNamespace

import pytest

from pinard_bot.model.cards import session_card
from pinard_bot.model.fitting import whole_text
from pinard_core.bus.subjects import Subjects
from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.features.asks.daemon.decisions import cover
from pinard_core.features.merges.asks import ESCALATION, NEEDS_APPROVAL, Escalation
from pinard_core.features.merges.model import batches
from pinard_core.model.asks import Ask, ask_card
from pinard_core.store.change import Change
from tests.support.records import NOW, a_session


def opened(*privacy):
    change = Change("1", NOW, Subjects("test"), SimpleNamespace(get=lambda *_: None, live=lambda _: {}))
    asks = []
    for number, private in enumerate(privacy):
        change.save(session := a_session(f"s{number}", task=f"Task {number}", private=private))
        details = batches.MergeCard(commit="c", target="main", line=session.title, mark=number)
        asks.append(open_ask(change, session, NEEDS_APPROVAL, "Ready", (), details))
    return change, asks


@pytest.mark.parametrize(("lead", "other"), [(False, False), (True, False), (False, True), (True, True)])
def test_it_shares_no_card(lead, other):
    change, asks = opened(lead, other)
    assert cover(change, *asks) == (not lead and not other)


def test_a_listing_counts_it_and_neither_shows_nor_approves_it():
    _, (private, public) = opened(True, False)
    card = batches.listing_card([private, public], 3000)
    assert [part.text for part in card.parts] == ["api: Task 1"]
    assert card.footer.startswith("Not listed: 1 from private places")
    assert batches.shown_up_to([private, public], card.buttons[0].action.partition(":")[2]) == [public]


def test_a_record_keeps_the_ids_that_its_card_shows_as_titles():
    change, _ = opened()
    ids = "api--api-1a2b3c", "api--api-4d5e6f"
    change.save(a_session(ids[0], task="Greet"))
    change.save(a_session(ids[1], task="Layoffs", private=True, holds={"after": f"Waits for {ids[0]}."}))
    ask = change.get(Ask, open_ask(change, None, ESCALATION, " and ".join(ids), (), Escalation(event="")).id)
    assert (ask.title, ask_card(ask).title) == (" and ".join(ids), f"“Greet” and {ids[1]}")
    assert "Waits for “Greet”." in whole_text(session_card(change.session(ids[1])))


def test_its_own_merge_card_names_the_task_and_offers_the_diff():
    _, [ask] = opened(True)
    card = ask_card(ask)
    labels = ["Approve and merge", "View diff", "Request changes", "Acknowledge, don't approve"]
    assert ([button.label for button in card.buttons], card.buttons[1].action) == (labels, "diff:s0")
    assert card.footer == f"Task 0 · ask {ask.id}"
