from datetime import timedelta
from pathlib import PurePath

import pytest

from pinard_core.features.asks.model import shared_cards
from pinard_core.features.grants import model as grants
from pinard_core.features.grants.model import Grant, Terms
from pinard_core.features.grants.views import parse_change, parse_terms
from pinard_core.model.asks import ask_card
from pinard_core.model.cards import Part
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Session
from pinard_core.worker.permissions.rules import Place, Policy, Request, common_key
from pinard_notifiers import news
from pinard_notifiers.desktop.board import calls
from tests.features.grants.support import NOW, ask


def shared(*ids):
    live = {"a": ask("a")}
    for id in ids:
        live["a"], live[id] = shared_cards.covered(live["a"], ask(id), "")
    return live


def reached(live, button):
    option, others = shared_cards.reach(live["a"], button.action.rpartition(":")[2], live)
    return option, [other.id for other in others]


def test_a_click_reaches_what_its_drawing_showed_and_nothing_later_or_changed():
    button = ask_card(shared("b", "c")["a"]).buttons[0]
    live = shared("b", "c", "later")
    assert (button.label, reached(live, button)) == ("Allow all 3", ("allow", ["b", "c"]))
    live["b"] = live["b"].but(parts=(Part(text="something else"),))
    assert reached(live, button) == ("allow", ["c"])
    del live["c"]
    assert reached(live, button) == ("allow", [])


def test_a_click_on_the_card_as_it_was_before_it_was_shared_reaches_no_other():
    assert reached(shared("b"), ask_card(ask("a")).buttons[0]) == ("allow", [])


@pytest.mark.parametrize("option", ["allow-all-2", "allow-all-", "allow-all--1", "allow-all-x"])
def test_a_reach_that_no_card_offered_is_refused(option):
    live = shared("b")
    with pytest.raises(UsageError, match="never had"):
        shared_cards.reach(live["a"], option, live)


def test_a_covered_ask_raises_no_popup_and_no_alert():
    live = shared("b")
    assert [call.ask for call in calls(live.values(), "lead", hears_all=True)] == ["a"]
    assert [len(news.of_ask("home", each)) for each in live.values()] == [1, 0]


def key(command, worktree="/one", folder=None):
    places = (Place(PurePath(folder), PurePath(folder)),) if folder else ()
    policy = Policy("ask", PurePath(worktree), PurePath("/files"))
    return common_key(policy, Request("run", subject=command, places=places, detail=command))


def test_sessions_share_a_key_only_for_the_same_command_in_the_same_place():
    assert key("make") == key("make", "/two") == key("make", "/two", "/two")
    assert key("make", "/one", "/one/web") == key("make", "/two", "/two/web")
    others = [key(command) for command in ("make", "make all", "mak", "make && rm x", "make\nrm x")]
    others += [key("make", "/one", folder) for folder in ("/one/web", "/two", "/web")]
    assert len(set(others)) == len(others)


GRANT = Grant(
    id="g", session="s", parcelle="p", vigne="api", key="k", common_key="c", deed="run", created_at=NOW
)


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ("session", ["s"]),
        ("parcelle", ["s", "same parcelle"]),
        ("vigne", ["s", "same parcelle", "same vigne"]),
    ],
)
def test_a_grant_holds_in_its_scope_until_it_expires(scope, expected):
    places = {"s": "api p", "same parcelle": "api p", "same vigne": "api q", "other vigne": "web p"}
    sessions = [
        Session.model_construct(id=id, vigne=place[:3], parcelle=place[4:], grants=("k",))
        for id, place in places.items()
    ]
    grant = grants.on_terms(GRANT, Terms(scope, 60), NOW)

    def covered(key, common, now):
        return [session.id for session in sessions if grants.covers(grant, session, key, common, now)]

    assert covered("k", "c", NOW) == expected
    assert covered("other", "other", NOW) == covered("k", "", NOW)[1:] == []
    assert covered("k", "c", NOW + timedelta(seconds=60)) == []


def test_a_request_that_cannot_be_compared_is_for_its_session_only():
    with pytest.raises(Refused, match="its session only"):
        grants.on_terms(GRANT.but(common_key=""), Terms("vigne", 0), NOW)


@pytest.mark.parametrize(
    ("typed", "terms"),
    [
        ("", ("session", 0)),
        ("1,5h", ("session", 5400)),
        ("vigne", ("vigne", 99)),
        ("In this Project, for 2 hours.", ("vigne", 7200)),
        ("`7d` parcelle", ("parcelle", 604800)),
        ("vigne until revoked", ("vigne", 0)),
    ],
)
def test_terms_as_typed(typed, terms):
    assert parse_terms(typed, "session", 99) == terms


@pytest.mark.parametrize("typed", ["vigne 2", "vigne session", "0h", "-1h", "400d", "thanks", "2h please"])
def test_unclear_terms_are_refused(typed):
    with pytest.raises(UsageError):
        parse_terms(typed, "session", 99)


@pytest.mark.parametrize("typed", ["revoke", "revoke a b", "set a", "remove a"])
def test_an_incomplete_change_is_refused(typed):
    with pytest.raises(UsageError):
        parse_change(typed, "id", Speaker(surface="cli", user="me"))
