"""Cards that stand for several asks, on the surfaces with least room."""

import pytest

from pinard_bot.outbound.relay.asks import fitted
from pinard_bot.platforms.discord.embeds import CARD_CHARACTERS
from pinard_core.features.asks.model import shared_cards
from pinard_core.model.asks import ask_card
from pinard_core.model.cards import Part
from pinard_core.model.events import Answer
from tests.features.grants.support import ask, waiting
from tests.journeys.surfaces.platforms import OnDiscord
from tests.journeys.surfaces.team import start
from tests.journeys.surfaces.terminal import AtTerminal

RUN = "!run echo shared"


@pytest.mark.parametrize(
    ("others", "first_button"), [(3, "Approve and merge all 4"), (20, "Choose for each")]
)
def test_a_card_that_is_cut_short_decides_only_what_it_names(others, first_button):
    lead = ask("a").but(kind="needs_approval", parts=(Part(text="file\n" * 600),))
    for number in range(others):
        lead, _ = shared_cards.covered(lead, ask(f"n{number}"), "⚠ Likely secret · " + "x" * 70)
    card = fitted(lead, ask_card(lead), CARD_CHARACTERS)
    assert card.buttons[0].label == first_button
    assert (f"s-n{others - 1}: ⚠" in card.parts[0].text) == (len(card.buttons) > 1)


@pytest.mark.long
async def test_on_discord_a_card_is_shared_by_one_persons_sessions_and_is_snoozed_as_one(site, discord):
    await start(site, discord=discord)
    chat = await OnDiscord(discord).ready()
    first = await chat.spawn(f"First\n{RUN}")
    await waiting(site, first.session)
    second = await chat.spawn(f"Second\n{RUN}")
    await chat.posted(first, "Second", button="Allow all 2")

    other = chat.as_person("operator")
    theirs = await other.spawn(f"Theirs\n{RUN}")
    assert not (await waiting(site, theirs.session)).covered_by
    card = await other.posted(theirs, "echo shared", button="Deny")
    assert other.pinged(card) == {other.user}
    await other.click(card, "Deny")
    await other.closed(card, "Denied")

    await chat.command("next")
    await chat.click(await chat.told("Unblocks 2 sessions", "Allow all 2"), "Snooze 1 hour")
    await chat.told("1 ask snoozed")
    assert [bool(each.handling.snoozed_until) for each in site.asks()] == [True, True]
    await site.pinard("snooze", (await waiting(site, first.session)).id, "off")
    chat = chat.as_person("lead")
    await chat.command("next")
    await chat.click(await chat.told("Unblocks 2 sessions", "Allow all 2"), "Allow all 2")
    await chat.told("Nothing needs you")
    for thread in (first, second):
        assert "denied" not in (await site.event(thread.session, Answer)).text


@pytest.mark.long
async def test_next_at_the_terminal_decides_a_shared_card(site):
    await site.up()
    ids = [await site.spawn(RUN) for _ in range(2)]
    for id in ids:
        await waiting(site, id)
    async with AtTerminal(site).running() as chat:
        await chat.command("next")
        await chat.click(await chat.told("Unblocks 2 sessions", "Deny all 2"), "Deny all 2")
        await chat.told("Nothing needs you")
    for id in ids:
        assert "denied" in (await site.event(id, Answer)).text
