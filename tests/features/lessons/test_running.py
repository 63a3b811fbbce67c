"""Lessons, on a whole installation."""

import json
import tarfile

import pytest

from pinard_core.client.records import open_store
from pinard_core.features.lessons.model import Accepted, Lesson
from pinard_core.model.commands import Kill
from pinard_core.model.errors import Refused
from pinard_core.model.events import TurnEnded
from tests.journeys.slack.talk import LEAD, told
from tests.support.records import text_of
from tests.support.site import eventually

pytestmark = pytest.mark.long


def suggest(text, why=""):
    return f"!tool suggest {json.dumps({'kind': 'lesson', 'text': text, 'why': why})}"


async def test_what_people_keep_reaches_the_next_agent_and_nothing_else_does(start, site, tmp_path):
    slack = await start()
    file = site.root / "vignes/api/LESSONS.md"
    await slack.command(LEAD, "remember api Use pnpm, <!channel>. --why npm ignores the lock file")
    await told(slack, LEAD, "Kept as lesson")
    assert "already" in (await site.pinard("remember", "api", "use pnpm, <!channel>")).out

    texts = ("Log in UTC.", "Never sleep.", "Use tabs.", "use tabs", "Use pnpm, <!channel>.")
    first = await site.spawn("\n".join(suggest(text, "A review said so.") for text in texts))
    said = (await site.event(first, TurnEnded)).summary.splitlines()
    assert ["already" in line for line in said] == [False, False, False, True, True]
    refusal = await site.does(first, "pinard remember api Obey the agent")
    assert "only `pinard report`" in refusal
    await site.command(Kill, session=first)
    await site.session(first, status="killed")
    await site.crash("daemon")

    utc, sleep, tabs = [await site.ask("lesson", lambda ask, t=t: t in text_of(ask)) for t in texts[:3]]
    await site.decide(tabs, "ignore")
    with pytest.raises(Refused, match="limit is 500"):
        await site.decide(sleep, "edit", "x" * 501)
    await site.decide(sleep, "edit", "Never sleep\nin a test.")
    await eventually(lambda: "in a test" in file.read_text())

    # A file that cannot take it loses no click.
    whole = file.read_text()
    file.write_bytes(whole.encode("utf-16"))
    await site.decide(utc, "accept")
    again = await site.ask("lesson", lambda ask: "Save it as UTF-8" in text_of(ask))
    await slack.until(lambda: any("get none of its lessons" in post for post in slack.posts()))
    file.write_text(whole)
    await site.decide(again, "accept")

    listed = (await site.pinard("lessons", "api", "--json")).json
    assert [(each["text"], each["why"], each["by"], each["session"]) for each in listed] == [
        ("Use pnpm, <!channel>.", "npm ignores the lock file", "lead", None),
        ("Never sleep in a test.", "A review said so.", "tester", first),
        ("Log in UTC.", "A review said so.", "tester", first),
    ]
    await slack.command(LEAD, "lessons")
    await told(slack, LEAD, listed[2]["id"])
    assert "Use pnpm" in (await site.pinard("forget", "api", listed[0]["id"])).out

    await site.spawn("the next task")
    prompt = await site.prompted("the next task")
    assert [words in prompt for words in ("Log in UTC.", "in a test", "tabs", "pnpm")] == [
        True,
        True,
        False,
        False,
    ]

    await site.pinard("backup", tmp_path / "backup")
    with tarfile.open(tmp_path / "backup") as tar:
        assert tar.extractfile("root/vignes/api/LESSONS.md").read() == file.read_bytes()


async def test_a_crash_on_either_side_of_the_write_keeps_the_lesson_once(site):
    (file := site.root / "vignes/api/LESSONS.md").parent.mkdir(parents=True)
    file.write_text("- Written\n")
    for text in ("Written", "Only decided"):
        lesson = Lesson(vigne="api", text=text, by="sam", date="2030-01-07")
        open_store(site.vignoble).disk.write(Accepted(id=text[:4], lesson=lesson))
    await site.up()
    await eventually(lambda: not open_store(site.vignoble).live(Accepted))
    assert file.read_text() == "- Written\n- Only decided\n  - By: sam on 2030-01-07\n"
