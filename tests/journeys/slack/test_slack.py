"""What is particular to Slack, on the whole system."""

import base64
import re
from pathlib import Path

from tests.journeys.slack.talk import LEAD, answered, answers, healthy, problem, spawn, told
from tests.standins import puppet

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


async def test_the_form_spawns_changes_are_requested_and_a_button_merges(slack, site):
    await slack.command(LEAD, "spawn")
    [form] = await slack.until(lambda: slack.views)
    await slack.submit(LEAD, form, {"Project": "api", "Task": "Greet\n!commit a.txt hello"})
    first = await slack.until(lambda: slack.find(button="Request changes"))
    await slack.click(LEAD, first, "Request changes")
    [question] = await slack.until(lambda: slack.views[1:])
    await slack.submit(LEAD, question, {"What should change?": "Louder:\n!commit a.txt HELLO"})
    await slack.until(lambda: not first.buttons)
    await slack.click(
        LEAD, await slack.until(lambda: slack.find(button="Approve and merge")), "Approve and merge"
    )
    await slack.until(lambda: "Merged" in slack.messages()[0])
    assert site.git("show", "main:a.txt") == "HELLO"


async def test_files_reach_the_agent_and_a_sign_in_page_is_refused_naming_the_scope(slack, site):
    root = await spawn(slack, "Begin")
    await slack.say(LEAD, "see these", thread=root, files={"shot.png": PNG, "trace é.log": "line 1\n"})
    await site.prompted("see these")
    blocks = puppet.entries(site.log, "session/prompt")[-1]["params"]["prompt"]
    assert [base64.b64decode(block["data"]) for block in blocks if block["type"] == "image"] == [PNG]
    [path] = re.findall(r"/\S*trace[^/\n]*\.log", site.prompts[-1])
    assert Path(path).read_text() == "line 1\n"

    slack.scopes.discard("files:read")
    refused = await slack.say(LEAD, "and this", thread=root, files={"shot.png": PNG})
    await told(slack, LEAD, "files:read scope")
    await slack.until(lambda: refused.reactions == ["x"])
    await slack.say(LEAD, "the last", thread=root)
    await site.prompted("the last")
    assert not any("and this" in prompt for prompt in site.prompts)


async def test_text_crosses_slack_as_typed_and_whole_even_with_no_reactions(slack, site):
    slack.scopes.discard("reactions:write")
    root = await spawn(slack, "a && b <c>")
    await site.prompted("a && b <c>")
    await slack.say(LEAD, "so <@U0OPERATOR> says &lt; at https://x.example/?a=1&b=2", thread=root)
    await site.prompted("@operator says &lt; at https://x.example/?a=1&b=2")
    await problem(site, "reactions:write")

    await slack.say(LEAD, "!say **Look** <!channel>", thread=root)
    answer = await answered(slack, root, "**Look** <!channel>")
    assert (answer.blocks[-1]["type"], answer.pings) == ("markdown", {f"@{LEAD}"})

    # Escaped, this is too long for a Markdown block.
    await slack.say(LEAD, "!repeat 6000 <a>\n!say The end.", thread=root)
    await answered(slack, root, "The end.")
    assert "".join(piece.text for piece in answers(slack, root, "<a>")).count("<a>") == 6000


async def test_a_stranger_and_an_uninvited_channel_are_told_the_fix(slack, site):
    await slack.command("U0STRANGER", "spawn api Intrude")
    await told(slack, "U0STRANGER", 'slack: "U0STRANGER"')
    assert not slack.messages()

    other = slack.add_channel("C0OTHER", member=False)
    await slack.command(LEAD, "spawn api Elsewhere", channel=other)
    await told(slack, LEAD, "/invite @pinard")
    slack.add_channel(other)
    [root] = await slack.until(lambda: slack.messages(other))
    await answered(slack, root, "echo: Elsewhere")
    await healthy(site)
    assert not any("Intrude" in prompt for prompt in site.prompts)


async def test_a_bad_token_is_named_with_its_fix(fake_slack, site):
    site.configure()
    site.env |= fake_slack.env | {"SLACK_BOT_TOKEN": "xoxb-revoked"}
    await site.up()
    await problem(site, "Slack refused SLACK_BOT_TOKEN")
    status = (await site.pinard("status")).out
    assert "OAuth & Permissions" in status
    assert "xoxb-revoked" not in status + (site.folder / "up.log").read_text()
    assert "Slack refused SLACK_BOT_TOKEN" in (site.folder / "up.log").read_text()
