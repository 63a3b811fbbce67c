"""Two sessions whose changes would conflict, in Slack."""

from pinard_core.model.events import Notice
from tests.journeys.slack.talk import answered, click, spawn


async def test_colliding_clones_are_warned_once_and_one_waits_for_the_other(site, start):
    slack = await start(runtime="process", workspace="clone", poll_seconds=0.2)
    root = await spawn(slack, "First\n!commit README.md one")
    first = (await site.ask("needs_approval")).session
    # Alone, the same change in the same second would be the very same commit.
    second = await site.spawn("!commit other.txt text\n!commit README.md one")
    await site.session(second, status="mergeable")
    await site.send(second, "!commit README.md two")
    ask = await site.ask("collision")
    assert "README.md" in await answered(slack, root, "would conflict with those of “!commit other.txt text”")

    await site.crash("daemon")
    await site.send(first, "!commit README.md three")
    approval = await site.ask("needs_approval", lambda a: a.session == first and "three" in head(site, a))
    await click(slack, ask, "Make this one wait")
    await site.session(second, status="waiting")
    await site.decide(approval, "approve")
    await site.prompted("conflicts with main")
    assert (await site.session(second)).holds == {}
    assert sum("would conflict" in notice.card.title for notice in await site.events(first, Notice)) == 1
    assert site.asks("collision") == []


def head(site, ask):
    return site.git("show", f"{ask.about['commit']}:README.md")
