"""The asks on the way to a merge, as Slack and Discord show them."""

import pytest

from tests.features.pushes.support import LEAK, as_the_user
from tests.journeys.surfaces.conftest import discord, slack  # noqa: F401
from tests.journeys.surfaces.platforms import on_both

pytestmark = pytest.mark.long


async def test_each_ask_is_decided_in_chat(site, slack, discord):  # noqa: F811
    as_the_user(site)
    del site.config["permissions"]
    site.configure({"workspace": "clone", "tests": {"command": "no-such-runner"}})
    threads = await on_both(site, slack, discord, f"Add a key\n{LEAK}", {})
    steps = ("key.txt:1", "Push anyway"), ("unconfined", "Run the checks"), ("not found", "Send to the agent")
    for number, (text, button) in enumerate(steps):
        cards = [(chat, await chat.posted(thread, text, button=button)) for chat, thread in threads.items()]
        chat, card = cards[number % 2]
        await chat.click(card, button)
    await site.prompted("no-such-runner")
