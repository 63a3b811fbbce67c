"""The whole system on the Slack stand-in.

`await start(**config)` brings `site` up, and gives the stand-in once its bot is connected.
U0ADMIN, U0LEAD (an approver), U0OPERATOR and U0VIEWER have roles; nobody else does.
"""

import functools
import re

import pytest

from tests.standins.slack import FakeSlack
from tests.standins.slack.text import pings
from tests.support.site import PATIENCE

ROLES = {"admin": "admin", "lead": "approver", "operator": "operator", "viewer": "viewer"}
PEOPLE = {name: {"role": role, "slack": f"U0{name.upper()}"} for name, role in ROLES.items()}


def own_mentions(message):
    """Pinard names people in a first block that holds nothing else, and nowhere else."""
    if not re.match(r"(<@\w+> ?)+\n", message.text) or pings(message.blocks[1:]):
        return set()
    return {ping for ping in pings(message.blocks[:1]) if ping.startswith("@")}


@pytest.fixture
async def fake_slack():
    async with FakeSlack() as slack:
        slack.until = functools.partial(slack.until, timeout=PATIENCE)
        yield slack
    assert slack.violations == []
    assert [message for message in slack.posts() if message.pings != own_mentions(message)] == []


@pytest.fixture
def start(fake_slack, site):
    async def start(**config):
        defaults = {"people": PEOPLE, "chat": {"slack": {"channel": fake_slack.channel}}}
        await site.up(env=fake_slack.env, **defaults | config)
        await fake_slack.until(lambda: fake_slack.open_sockets)
        return fake_slack

    return start
