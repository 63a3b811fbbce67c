"""What popups say and offer, and which asks get one."""

from datetime import timedelta

import pytest

from pinard_core.model.asks import Ask, Nudge, kinds
from pinard_core.model.cards import Part
from pinard_core.model.roles import Role
from pinard_core.model.text import Redactor
from pinard_notifiers.desktop.board import BURST_SECONDS, Board, Call, calls
from pinard_notifiers.desktop.component import has_desktop
from pinard_notifiers.desktop.popups import DETAIL_LENGTH, Room, ask_popup
from tests.support.records import NOW, an_actor

ROOMY = Room(buttons=3, reply=True)


def an_ask(code="ls", kind="permission", **changes):
    parts = (Part(style="code", text=code),) if code else ()
    return Ask(id="0a1b2c3d", kind=kind, title="Run it?", parts=parts, created_at=NOW).but(**changes)


def drawn(ask, role=Role.ADMIN, room=ROOMY):
    return ask_popup(ask, an_actor(role), room, Redactor(["hunter2-hunter2"]))


def offered(popup):
    return [choice.option for choice in (*popup.buttons, popup.reply) if choice]


@pytest.mark.parametrize("kind", kinds())
def test_every_kind_offers_all_its_options(kind):
    assert set(offered(drawn(an_ask(kind=kind)))) == set(kinds()[kind].options)


def test_only_what_the_role_allows_is_offered():
    assert offered(drawn(an_ask(kind="needs_approval"), Role.OPERATOR)) == ["ack", "changes"]
    viewed = drawn(an_ask(), Role.VIEWER)
    assert not offered(viewed) and "pinard decide" not in viewed.body


def test_what_has_no_room_is_named():
    popup = drawn(an_ask(kind="needs_approval"), room=Room(buttons=1))
    assert offered(popup) == ["approve"]
    assert popup.body.endswith("pinard decide 0a1b2c3d changes TEXT | ack")


def test_a_command_that_just_fits_is_shown_whole():
    popup = drawn(an_ask("x" * DETAIL_LENGTH))
    assert "x" * DETAIL_LENGTH in popup.body and "allow" in offered(popup)


@pytest.mark.parametrize(
    ("ask", "left"),
    [
        (an_ask("x" * (DETAIL_LENGTH + 1)), ["deny"]),
        (an_ask("ls" + " " * DETAIL_LENGTH + "; rm -r ."), ["deny"]),
        (an_ask("ls" + "\n" * 60 + "rm -r ."), ["deny"]),
        (an_ask("", title="The agent wants to " + "x" * 70), ["deny"]),
        (an_ask("x" * 500, "untrusted_input"), ["ignore"]),
    ],
)
def test_text_that_was_cut_short_cannot_be_consented_to(ask, left):
    popup = drawn(ask)
    assert offered(popup) == left and "Cut short" in popup.body


def test_line_breaks_and_hidden_characters_show_and_secrets_do_not():
    body = drawn(an_ask("echo é\nrm \u202etxt\0 hunter2-hunter2")).body
    assert body.splitlines()[0] == r"echo é ⏎ rm \u202etxt\x00 [redacted]"


def test_a_reminder_is_a_new_call_for_those_it_names_and_for_the_local_admin():
    nudges = [Nudge(why="opened", people=("dev",), at=NOW), Nudge(why="escalated", people=("lead",), at=NOW)]
    ask = an_ask(nudges=tuple(nudges))
    assert calls([ask], "dev", hears_all=False) == [Call(ask.id, 0)]
    assert calls([ask], "lead", hears_all=False) == calls([ask], "root", hears_all=True) == [Call(ask.id, 1)]


def test_the_end_of_quiet_hours_is_a_new_call():
    ask = an_ask(
        nudges=(Nudge(why="opened", people=(), at=NOW), Nudge(why="opened", people=("dev",), at=NOW))
    )
    assert calls([ask], "dev", hears_all=False) == [Call(ask.id, 1)]
    assert calls([ask], "lead", hears_all=False) == [Call(ask.id, 0)]


def test_calls_come_oldest_first_and_not_for_what_was_acknowledged():
    asks = [an_ask(id="new", created_at=NOW + timedelta(1)), an_ask(id="old"), an_ask(seen_by=("dev",))]
    assert [call.ask for call in calls(asks, "dev", hears_all=False)] == ["old", "new"]


CALLS = [Call(name, 0) for name in "abcde"]


def test_a_burst_is_one_summary_until_few_are_left():
    board = Board()
    assert board.arrange(CALLS[:3], 0) == (CALLS[:3], [])
    assert board.arrange(CALLS[:4], 1) == ([], CALLS[:4])
    assert board.arrange(CALLS, 60) == (CALLS[4:], CALLS[:4])
    assert board.arrange(CALLS[1:], 61) == (CALLS[1:], [])


def test_a_trickle_is_no_burst():
    board = Board()
    for count in range(1, 6):
        assert board.arrange(CALLS[:count], count * (BURST_SECONDS + 1)) == (CALLS[:count], [])


def test_what_was_put_aside_returns_only_with_a_reminder():
    board = Board()
    board.put_aside.add(Call("a", 0))
    assert board.arrange([Call("a", 0)], 0).alone == []
    assert board.arrange([Call("a", 1)], 1).alone == [Call("a", 1)]


@pytest.mark.parametrize(
    ("platform", "env", "expected"),
    [
        ("linux", {}, False),
        ("linux", {"DBUS_SESSION_BUS_ADDRESS": "unix:path=/run/user/1000/bus"}, False),
        ("linux", {"DBUS_SESSION_BUS_ADDRESS": "unix:path=/tmp/dbus-x"}, True),
        ("linux", {"WAYLAND_DISPLAY": "wayland-0"}, True),
        ("darwin", {}, True),
        ("darwin", {"SSH_CONNECTION": "a 1 b 22"}, False),
    ],
)
def test_where_there_is_a_desktop(platform, env, expected):
    assert has_desktop(env, platform) is expected
