"""The decisions behind undo and changed messages."""

import pytest

from pinard_core.features.sessions.model import Amend, check_author
from pinard_core.git.checkpoints import Pile, back, forward
from pinard_core.git.untracked import over_limits
from pinard_core.model.errors import Refused
from pinard_core.model.limits import UNTRACKED_BYTES, UNTRACKED_FILE_BYTES
from pinard_core.model.messages import InboxMessage
from pinard_core.model.roles import Directory, Person, Speaker


def test_a_full_pile_drops_its_oldest():
    assert Pile("t", {9: "a", 10: "b"}, 2).pushed("c") == {"t/9": "", "t/11": "c"}


def test_each_step_keeps_the_state_that_it_leaves():
    undo = back(Pile("t", {1: "a", 2: "b"}, 9), Pile("u", {}, 9), "edited")
    assert undo == ("a", "u/1", {"t/2": "", "u/1": "edited"})
    redo = forward(Pile("t", {1: "a"}, 9), Pile("u", {1: "b"}, 9), "edited")
    assert redo == ("b", "t/2", {"u/1": "", "t/2": "edited", "t/3": "b"})


@pytest.mark.parametrize(
    ("user", "role", "refusal"),
    [("2", "operator", "Only ann"), ("1", "viewer", "operator role"), ("", "viewer", "operator role")],
)
def test_only_its_author_withdraws_a_message_and_only_as_an_operator(user, role, refusal):
    ann, bob = Person(role=role, accounts={"discord": "1"}), Person(role="admin", accounts={"discord": "2"})
    directory, speaker = Directory(people={"ann": ann, "bob": bob}), Speaker(surface="discord", user=user)
    command = Amend(id="x", speaker=speaker, session="s", message="m")
    with pytest.raises(Refused, match=refusal):
        check_author(
            command, InboxMessage(message="hi", sender="ann"), directory.identify(speaker), directory
        )


def test_a_checkpoint_leaves_out_the_largest_untracked_files_first():
    fitting = dict.fromkeys(
        map(str, range(UNTRACKED_BYTES // UNTRACKED_FILE_BYTES)), UNTRACKED_FILE_BYTES - 1
    )
    assert over_limits({"largest": UNTRACKED_FILE_BYTES, **fitting, "note": 1}) == {"largest"}
    assert over_limits({"over": UNTRACKED_FILE_BYTES + 1, "at": UNTRACKED_FILE_BYTES}) == {"over"}
