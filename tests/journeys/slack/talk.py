"""What tests of the whole system do and read in Slack."""

from pinard_core.model.health import Health
from tests.standins.slack import BOT_USER
from tests.support.site import eventually

LEAD = "U0LEAD"


async def spawn(slack, task):
    """The new session's root message."""
    await slack.command(LEAD, f"spawn api {task}")
    title = task.partition("\n")[0]
    return await slack.until(lambda: next((m for m in slack.messages() if title in m), None))


def answers(slack, root, text):
    """The bot's replies that have the text. Progress quotes the agent too, so it is left out."""
    return [m for m in slack.thread(root) if m.user == BOT_USER and text in m and "Working…" not in m]


async def answered(slack, root, text):
    return (await slack.until(lambda: answers(slack, root, text)))[0]


async def told(slack, user, text):
    """The private answer that has the text, once there is one."""
    return await slack.until(lambda: next((m for m in slack.private(user) if text in m), None))


async def problems(site):
    health = await site.bus.notes.get("health.slack", Health)
    return list(health.problems.values()) if health else []


async def problem(site, words):
    """Wait until `pinard status` would show the words."""

    async def reported():
        return any(words in text for text in await problems(site))

    await eventually(reported, f"a problem with {words!r}")


async def healthy(site):
    async def no_problem():
        return not await problems(site)

    await eventually(no_problem, "healthy")


async def restart(slack, site, *components):
    opened = len(slack.calls_to("apps.connections.open"))
    await site.crash(*components)
    await slack.until(lambda: len(slack.calls_to("apps.connections.open")) > opened and slack.open_sockets)


def said(slack, text):
    return [message for message in slack.posts() if text in message and "Working…" not in message]


async def click(slack, ask, label):
    def card():
        messages = (m for root in slack.messages() for m in (root, *slack.thread(root)))
        return next((m for m in messages if f"ask {ask.id}" in m and label in m), None)

    await slack.click(LEAD, await slack.until(card), label)
