"""What must hold when Slack, or one of Pinard's processes, fails."""

import os
import signal
from functools import partial

import pytest

from tests.journeys.slack.talk import LEAD, answered, answers, healthy, problem, restart, spawn, told
from tests.standins import puppet
from tests.support.site import eventually

pytestmark = pytest.mark.long


def turns(site, text):
    return [prompt for prompt in site.prompts if text in prompt]


async def test_a_mention_that_arrives_twice_and_again_after_a_restart_makes_one_turn(slack, site):
    root = await slack.mention(LEAD, "spawn api Begin")
    await slack.until(lambda: slack.find("Begin", button="Kill"))
    reply = await slack.mention(LEAD, "only once", thread=root)
    await answered(slack, root, "echo: only once")

    await restart(slack, site, "bot")
    for envelope in root.envelopes + reply.envelopes:
        await slack.redeliver(envelope)
    await slack.say(LEAD, "the last", thread=root)
    await answered(slack, root, "echo: the last")
    assert len(root.envelopes) == len(reply.envelopes) == 2
    assert len(turns(site, "only once")) == len(answers(slack, root, "echo: only once")) == 1
    assert len((await site.pinard("status", "--json")).json["sessions"]) == 1


async def test_replies_that_come_before_the_bot_knows_of_their_thread_reach_the_agent_in_order(slack, site):
    # The root is there to be seen, but the bot has no word of that until it can search for it.
    slack.fail("chat.postMessage", match="Begin", after_effect=True)
    slack.fail("conversations.history", times=None, status=503)
    root = await spawn(slack, "Begin")
    await slack.mention(LEAD, "the first", thread=root)
    await slack.say(LEAD, "the second", thread=root)
    await slack.mention(LEAD, "help")
    await told(slack, LEAD, "interrupt")

    slack.heal()
    await answered(slack, root, "echo: the second")
    assert site.prompts[1:] == ["the first", "the second"]
    assert not [message for message in slack.private(LEAD) if "no command" in message]


async def test_a_permission_outlasts_refused_clicks_and_a_crash_and_its_call_continues_once(slack, site):
    marker = site.folder / "ran"
    root = await spawn(slack, f"Ask first\n!run echo once >> {marker}; echo $((6 * 7))th")
    card = await slack.until(lambda: slack.find(button="Allow"))

    await slack.click("U0VIEWER", card, "Allow")
    await slack.click("U0STRANGER", card, "Allow")
    await told(slack, "U0VIEWER", "operator role")
    await told(slack, "U0STRANGER", 'slack: "U0STRANGER"')
    await eventually(lambda: {e["who"] for e in site.audit() if e["refused"]} == {"viewer", "U0STRANGER"})
    assert site.asks("permission")
    assert "Allow" in card.buttons
    assert not marker.exists()

    await restart(slack, site, "daemon", "bot")
    click = await slack.click("U0OPERATOR", card, "Allow")
    await slack.redeliver(click)
    await answered(slack, root, "42th")
    await slack.until(lambda: "Allowed by operator" in card and not card.buttons)
    assert marker.read_text() == "once\n"
    assert len(turns(site, "Ask first")) == len(puppet.entries(site.log, "response")) == 1
    assert not slack.find(button="Allow")


async def test_replies_posted_while_the_bot_is_down_arrive_once_and_in_order(slack, site):
    root = await spawn(slack, "Begin")
    await slack.say(LEAD, "reply 0", thread=root)
    await answered(slack, root, "echo: reply 0")

    slack.fail("apps.connections.open", times=None, status=503)
    await site.crash("bot")
    await slack.until(lambda: not slack.open_sockets)
    missed = [await slack.say(LEAD, f"reply {number}", thread=root) for number in (1, 2, 3)]
    slack.heal()
    # So that a live reply arrives while the history is being read.
    slack.delay("conversations.replies", 0.5)
    await slack.until(lambda: slack.open_sockets)
    await slack.say(LEAD, "reply 4", thread=root)
    await answered(slack, root, "echo: reply 4")
    assert not any(message.envelopes for message in missed)
    assert [prompt[-7:] for prompt in site.prompts[1:]] == [f"reply {number}" for number in range(5)]


async def test_an_answer_whose_post_fails_is_posted_once_and_a_lasting_failure_shows(slack, site):
    root = await spawn(slack, "Begin")
    await answered(slack, root, "echo: Begin")

    def is_answer(args):
        return "echo: " in args["text"] and "Working…" not in str(args["blocks"])

    slack.fail("chat.postMessage", times=None, error="is_archived", match=is_answer)
    await slack.say(LEAD, "refused", thread=root)
    await problem(site, "archived")
    assert "is archived. Unarchive it" in (await site.pinard("status")).out

    # Now Slack takes the post, but the bot dies before it can learn that.
    slack.heal()
    slack.fail("chat.postMessage", after_effect=True, match=is_answer)
    slack.fail("conversations.replies", times=None, status=503)
    await answered(slack, root, "echo: refused")
    await site.crash("bot")
    slack.heal()
    await slack.say(LEAD, "the last", thread=root)
    await answered(slack, root, "echo: the last")
    assert len(answers(slack, root, "echo: refused")) == 1
    await healthy(site)


async def test_twenty_sessions_in_a_limited_channel_wait_as_told_and_asks_go_first(start, site):
    slack = await start(max_workers=20)
    go, ask = site.folder / "go", site.folder / "ask"
    tasks = [f"Job {n}.\n!wait {go}\n!stream 200\n!say finished {n}." for n in range(19)]
    roots = [await spawn(slack, task) for task in [*tasks, f"Asker\n!wait {ask}\n!run true"]]
    await eventually(lambda: len(site.prompts) == 20)

    slack.rate_limit(slack.channel, calls=0, seconds=4)
    before = len(slack.calls)
    go.touch()
    posts = partial(slack.calls_to, "chat.postMessage")
    await slack.until(lambda: any(call.error == "ratelimited" for call in posts()))
    ask.touch()
    await site.ask("permission")
    # The bot learns of the ask during a pause, and is then let through a few calls at a time.
    refused = len(posts())
    await slack.until(lambda: len(posts()) > refused)
    slack.rate_limit(slack.channel, calls=8, seconds=1)
    for number, root in enumerate(roots[:19]):
        await answered(slack, root, f"finished {number}.")

    landed = [call for call in slack.calls[before:] if call.method.startswith("chat.") and not call.error]
    assert "Allow" in str(next(call for call in landed if call.method == "chat.postMessage").args["blocks"])
    assert [len(answers(slack, root, f"finished {n}.")) for n, root in enumerate(roots[:19])] == [1] * 19
    # 3,800 chunks were streamed.
    assert len(landed) < 100
    assert slack.early_calls == []


async def test_a_socket_that_drops_then_goes_silent_is_closed_reported_and_replaced(slack, site):
    root = await spawn(slack, "Begin")
    for _ in range(15):
        slack.drop_sockets()
        await slack.until(lambda: slack.open_sockets)
    await slack.command(LEAD, "help")
    assert slack.open_sockets == 1

    slack.go_silent()
    slack.delay("apps.connections.open", 2)
    await slack.say(LEAD, "into the silence", thread=root)
    await problem(site, "went silent")
    await slack.until(lambda: not slack.open_sockets)
    await answered(slack, root, "echo: into the silence")
    await healthy(site)
    assert slack.open_sockets == 1


async def test_slack_has_its_acknowledgement_while_the_work_is_stuck(slack, site):
    daemon = site.pid("daemon")
    os.kill(daemon, signal.SIGSTOP)
    slack.delay("chat.postEphemeral", 10)
    # Each raises unless it is acknowledged within Slack's three seconds.
    await slack.command(LEAD, "spawn api Slowly")
    await slack.command(LEAD, "help")
    await slack.until(lambda: slack.calls_to("chat.postEphemeral"))
    await slack.command(LEAD, "status")
    assert not slack.posts()
    slack.heal()
    os.kill(daemon, signal.SIGCONT)
    await slack.until(lambda: slack.find("echo: Slowly"))
