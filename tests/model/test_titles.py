"""People read titles, and type ids."""

import pytest

from pinard_core.model.cards import Card, Part
from pinard_core.model.titles import names_in, titled, titled_card
from tests.support.records import a_session

ID, PRIVATE = "api--api-1a2b3c", "api--api-4d5e6f"
SESSIONS = {
    ID: a_session(id=ID, task="Mend the redirect\nIt loops."),
    PRIVATE: a_session(id=PRIVATE, task="Plan the layoffs", private=True),
}


@pytest.mark.parametrize(
    ("text", "read"),
    [
        (f"Stopping {ID}.", "Stopping “Mend the redirect”."),
        (
            f"{ID} has ended. Bring it back: restore {ID}",
            f"“Mend the redirect” has ended. Bring it back: restore {ID}",
        ),
        (f"Merged: {ID}, {PRIVATE}.", f"Merged: “Mend the redirect”, {PRIVATE}."),
        (f"Note: started {ID}", "Note: started “Mend the redirect”"),
        *(
            (same, same)
            for same in (
                f"`commit {ID}` does it",
                f"refs/pinard/saved/{ID}",
                "api--api-000000",
                f"{ID}: Mend the redirect",
            )
        ),
    ],
)
def test_an_id_becomes_a_title_unless_it_is_to_be_typed(text, read):
    assert titled(text, names_in(text, SESSIONS.get)) == read


def test_a_private_sessions_title_is_never_told():
    text = f"{PRIVATE} is waiting. Stopping {PRIVATE}."
    assert titled(text, names_in(text, SESSIONS.get)) == text
    assert (
        titled(text, names_in(text, SESSIONS.get, in_answer=True))
        == "The session is waiting. Stopping the session."
    )


def test_code_and_an_agents_words_stay_as_they_are():
    card = Card(parts=tuple(Part(style=style, text=ID) for style in ("text", "code", "markdown")))
    assert [part.text for part in titled_card(card, names_in(ID, SESSIONS.get)).parts] == [
        "“Mend the redirect”",
        ID,
        ID,
    ]


def test_a_title_never_holds_a_token_even_where_it_is_cut():
    token = "ghp" + "_" + "a1" * 18
    assert a_session(task=f"Rotate {token}").title == "Rotate [redacted]"
    assert "ghp_" not in a_session(task=f"{'word ' * 13}{token}").title
