"""One ask in Slack, in Discord and on the desktop: any of them decides it, and it closes on all."""

import asyncio
import collections
import itertools

import pytest

from tests.journeys.surfaces.platforms import on_both
from tests.standins import puppet

ROUNDS = 100
LABELS = {"allow": "Allow", "always": "Always allow", "deny": "Deny"}


async def test_a_click_on_a_real_popup_lets_the_agent_continue_and_closes_both_cards(
    site, slack, discord, dunst
):
    threads = await on_both(site, slack, discord, "Count\n!run echo $((6 * 7))th", dunst.env)
    cards = {chat: await chat.posted(thread, "", button="Allow") for chat, thread in threads.items()}
    ask = await site.ask("permission")
    popup = await dunst.popup(ask)
    assert "echo $((6 * 7))th" in popup.body

    assert await dunst.click(popup, "allow")
    decision = (await site.closed(ask)).decision
    assert (decision.option, decision.surface) == ("allow", "desktop")
    for chat, thread in threads.items():
        await chat.closed(cards[chat], f"Allowed by {decision.by}")
        await chat.posted(thread, "42th")
    assert dunst.showing == []


@pytest.mark.long
async def test_three_clicks_at_once_make_one_decision_that_every_surface_shows(site, slack, discord, desktop):
    ran = site.folder / "ran"
    ran.mkdir()
    # Each command is new, so that no "Always allow" covers the next.
    task = "\n".join(["Race", *(f"!run touch {ran}/{number}" for number in range(ROUNDS))])
    threads = await on_both(site, slack, discord, task, desktop.env)
    shares = itertools.cycle(itertools.permutations(LABELS))
    decisions = {}

    for number in range(ROUNDS):
        ask = await site.ask("permission", lambda ask: ask.id not in decisions)
        options = dict(zip(("slack", "discord", "desktop"), next(shares), strict=True))
        decisions[ask.id] = await race(site, ask, threads, desktop, options, first=number // 6 % 3)

    await site.session(ask.session, state="idle")
    allowed = {str(number) for number, made in enumerate(decisions.values()) if made.option != "deny"}
    assert {file.name for file in ran.iterdir()} == allowed
    assert len(puppet.entries(site.log, "response")) == ROUNDS
    clicks = [entry for entry in site.audit() if entry["action"] == "decide"]
    assert len(clicks) == 3 * ROUNDS
    assert [(click["who"], click["detail"]) for click in clicks if not click["refused"]] == [
        (made.by, f"{id} {made.option}") for id, made in decisions.items()
    ]
    print("Won:", collections.Counter(made.surface for made in decisions.values()))


async def race(site, ask, threads, desktop, options, first):
    """Click on all three, and check what each then shows. Returns the decision."""
    cards = {chat: await chat.posted(thread, f"ask {ask.id}", "Deny") for chat, thread in threads.items()}
    popup = await desktop.popup(ask)
    # A new driver sees only the answers to this click.
    people = {chat: chat.as_person(chat.name) for chat in threads}
    clicks = [chat.click(card, LABELS[options[chat.surface]]) for chat, card in cards.items()]
    clicks.append(desktop.click(popup, options["desktop"]))
    popups_before = len(desktop.history)
    await asyncio.gather(*clicks[first:], *clicks[:first])

    closed = await site.closed(ask)
    assert closed.decision.option == options[closed.decision.surface]
    for chat, card in cards.items():
        await chat.closed(card, closed.outcome)
        if chat.surface != closed.decision.surface:
            await people[chat].told(closed.outcome)
    if closed.decision.surface != "desktop":
        await desktop.until(lambda: any(closed.outcome in p.body for p in desktop.history[popups_before:]))
    assert not [popup for popup in desktop.showing if f"ask {ask.id}" in popup.body and popup.buttons]
    return closed.decision
