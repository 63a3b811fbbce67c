from hypothesis import given, settings
from hypothesis import strategies as st

from pinard_bot.model.fitting import shorten, size, split_card, split_markdown
from pinard_core.model.cards import Button, Card, Part

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)

runs = st.tuples(st.sampled_from(["a", "é ", "line\n", "\n\n", "\n```py\n"]), st.integers(1, 900))
texts = st.lists(runs, max_size=5).map(lambda runs: "".join(text * count for text, count in runs))
parts = st.builds(
    Part, style=st.sampled_from(["text", "code", "markdown"]), label=st.just("Label"), text=texts
)
cards = st.builds(
    Card,
    title=st.just("Title"),
    parts=st.lists(parts, max_size=4).map(tuple),
    buttons=st.just((Button(label="Go", action="kill:s"),)),
    footer=st.just("Footer"),
)


def content(*cards):
    text = "".join(part.text for card in cards for part in card.parts)
    return text.replace("```py", "").replace("```", "").replace("\n", "")


@seeded
@given(cards, st.integers(1500, 4000))
def test_a_split_card_fits_and_loses_nothing(card, limit):
    pieces = split_card(card, limit)
    assert max(map(size, pieces)) <= limit
    assert content(*pieces) == content(card)
    assert [piece.buttons for piece in pieces if piece.buttons] == [card.buttons]


@seeded
@given(cards, st.integers(1500, 4000))
def test_a_shortened_card_fits_and_says_so(card, limit):
    short = shorten(card, limit, "Cut.")
    assert size(short) <= limit
    assert short == card or short.parts[-1].text == "Cut."


def test_a_code_block_is_closed_and_opened_again_where_it_is_cut():
    code = [f"print({number})" for number in range(300)]
    pieces = split_markdown("\n".join(["Look:", "````python", "```", *code, "````", "Done."]), 1000)
    assert len(pieces) > 2
    assert all(piece.startswith("````python\n") for piece in pieces[1:])
    assert all(piece.endswith("\n````") for piece in pieces[:-1])
    assert pieces[-1].endswith("````\nDone.")
    assert [line for piece in pieces for line in piece.split("\n") if line.startswith("print")] == code
