"""Asks that nobody answers, on the whole system. A step is made due by shortening its time in the file."""

import os
import signal
import subprocess
from datetime import timedelta

import pytest
import yaml

from pinard_core.features.schedules.model import ChangeSchedule
from pinard_core.model.commands import LOCAL, Decide
from pinard_core.model.record import utc_now
from tests.bot.platforms.console.piped import Chat
from tests.journeys.slack.talk import answered, answers, restart
from tests.standins import puppet
from tests.support.site import SPEAKER, eventually
from tests.support.slack import PEOPLE


async def request(slack, command):
    await slack.command("U0OPERATOR", f"spawn api Ask first\n!run {command}")
    card = await slack.until(lambda: slack.find(button="Allow"))
    return next(message for message in slack.messages() if "Ask first" in message), card


async def test_nobody_answers_so_a_reminder_and_then_a_time_out_that_is_no_refusal(start, site):
    slack = await start(reminders={"repeat_seconds": 0.2})
    root, card = await request(slack, f"touch {site.folder}/ran")
    assert card.pings == {"@U0OPERATOR"}
    assert (await answered(slack, root, "Reminder")).pings == {"@U0OPERATOR"}

    site.configure(reminders={"repeat_seconds": 0.2, "expire_seconds": 0.3})
    await slack.until(lambda: "Timed out" in card and not card.buttons)
    assert "Nobody refused" in card
    assert "not a refusal" in await site.prompted("permission request of yours timed out")
    assert puppet.decisions(site.log) == ["cancelled"]
    assert not (site.folder / "ran").exists()
    assert len(answers(slack, root, "Reminder")) == 1
    await eventually(lambda: [entry for entry in site.audit() if entry["action"] == "timed_out"])


@pytest.mark.long
async def test_each_call_is_made_once_across_restarts_and_waits_for_quiet_hours(start, site):
    now = utc_now()
    hours = f"{now - timedelta(hours=1):%H:%M}-{now + timedelta(hours=1):%H:%M}"
    asleep = PEOPLE | {"lead": PEOPLE["lead"] | {"quiet_hours": hours, "timezone": "UTC"}}
    slack = await start(people=asleep, reminders={"repeat_seconds": 0.4, "escalate_seconds": 0.2})
    root, card = await request(slack, "echo $((6 * 7))th")
    await answered(slack, root, "Reminder")
    ask = await site.ask("permission", lambda ask: len(ask.nudges) > 1)
    assert [nudge.why for nudge in ask.nudges] == ["opened", "repeated"]

    await restart(slack, site, "daemon", "bot")
    # Slack takes the post, and the bot never hears so.
    slack.fail("chat.postMessage", status=503, after_effect=True)
    site.configure(people=PEOPLE)
    assert (await answered(slack, root, "Escalated")).pings == {"@U0LEAD"}
    await restart(slack, site, "daemon", "bot")

    chat = Chat(await site.start("chat", stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    await chat.sees(r"(?s)Allow.*@operator.*Reminder.*@operator.*Escalated.*@lead")
    await slack.click("U0LEAD", card, "Allow")
    await answered(slack, root, "42th")
    assert [len(answers(slack, root, text)) for text in ("Reminder", "Escalated", "Allowed by")] == [1, 1, 1]


@pytest.mark.long
async def test_a_click_that_waited_for_the_daemon_beats_the_time_out(site):
    await site.up()
    id = await site.spawn("!run echo ran")
    ask = await site.ask("permission")
    os.kill(site.pid("daemon"), signal.SIGSTOP)
    site.configure(reminders={"expire_seconds": 0.001})
    await site.bus.submit(LOCAL, Decide(id="click", speaker=SPEAKER, ask=ask.id, option="allow"))
    await site.crash("daemon")
    assert "Allowed" in (await site.closed(ask)).outcome
    await site.session(id, state="idle")
    assert puppet.decisions(site.log) == ["allow-once"]


@pytest.mark.long
async def test_a_started_run_has_its_button_is_not_repeated_and_closes_when_it_ends(start, site):
    go = site.folder / "go"
    entry = {"project": "api", "cron": "0 9 29 2 *", "timezone": "UTC", "prompt": f"!wait {go}"}
    (site.root / "schedules.yaml").write_text(yaml.safe_dump({"schedules": {"deps": entry}}))
    slack = await start(reminders={"repeat_seconds": 0.001, "escalate_seconds": 0.001})
    await site.command(ChangeSchedule, action="run", name="deps")
    card = await slack.until(lambda: slack.find("The schedule deps started", button="Acknowledge"))
    ask = await site.ask("schedule_spawned")
    go.touch()
    await slack.until(lambda: "The run is over" in card and not card.buttons)
    assert len((await site.closed(ask)).nudges) == 1
