"""A team's conversation with its agents, through Slack, on the whole system."""

import re

from tests.standins import puppet

LEAD = "U0LEAD"


async def spawn(slack, task):
    """The new session's root message, and its name."""
    await slack.command(LEAD, f"spawn api {task}")
    first_line = task.partition("\n")[0]
    root = await slack.until(lambda: next((m for m in slack.messages() if first_line in m), None))
    return root, re.search(r"api--api-\w+", root.text)[0]


def posts(slack, root, text):
    return [message for message in slack.thread(root) if message.user != LEAD and text in message]


def private(slack, text):
    return next((message for message in slack.private(LEAD) if text in message), None)


async def test_a_thread_steers_its_agent_in_order_with_receipts(slack, site, tmp_path):
    root, name = await spawn(slack, f"Hold on\n!stream 3\n!wait {tmp_path / 'go'}")
    progress = await slack.until(lambda: slack.find("Working…"))
    assert "0 1 2" in progress

    texts = ["first: “quoted” & <b> $(date)", "second\n    indented", "stop using tabs"]
    await slack.say(LEAD, "aside lunch?", thread=root)
    replies = [await slack.say(LEAD, text, thread=root) for text in texts]
    await slack.until(lambda: all(reply.reactions == ["hourglass_flowing_sand"] for reply in replies))
    (tmp_path / "go").touch()
    await slack.until(lambda: all(reply.reactions == ["white_check_mark"] for reply in replies))

    assert [prompt[-len(text) :] for prompt, text in zip(site.prompts[1:], texts, strict=True)] == texts
    await slack.until(lambda: "Ready for more" in root and "This turn is over" in progress)
    assert len(posts(slack, root, "0 1 2")) == len(posts(slack, root, "echo: stop using tabs")) == 1
    assert not posts(slack, root, "From ")
    assert slack.messages() == [root]

    await slack.command(LEAD, f"SEND “{name[-6:]}” from afar")
    await slack.until(lambda: posts(slack, root, "echo: from afar"))
    assert posts(slack, root, "From lead")


async def test_a_side_question_is_answered_in_mid_turn_and_stop_interrupts(slack, site, tmp_path):
    root, _ = await spawn(slack, f"Hold on\n!wait {tmp_path / 'never'}")
    await slack.until(lambda: "Stop" in root.buttons)
    await slack.say(LEAD, "BTW, why tabs?", thread=root)
    answer = await slack.until(lambda: slack.find("echo: why tabs?", button="Pass on as an instruction"))
    assert "Stop" in root.buttons

    await slack.click(LEAD, answer, "Pass on as an instruction")
    await slack.until(lambda: private(slack, "Queued for"))
    await slack.click(LEAD, answer, "Pass on as an instruction")
    await slack.until(lambda: private(slack, "passed on already"))

    stop = await slack.say(LEAD, "Stop.", thread=root)
    await slack.until(lambda: posts(slack, root, "echo: Answer: echo: why tabs?"))
    await slack.until(lambda: stop.reactions == ["white_check_mark"])
    assert len(posts(slack, root, "Interrupted")) == 1


async def test_a_permission_is_decided_by_its_button_and_is_never_cut_in_silence(slack, site):
    root, _ = await spawn(slack, "Look around\n!run echo $((6 * 7))")
    card = await slack.until(lambda: slack.find("echo $((6 * 7))", button="Allow"))
    assert card in slack.thread(root)
    await slack.command(LEAD, "asks")
    listed = await slack.until(lambda: private(slack, "echo $((6 * 7))"))
    assert listed.buttons == card.buttons
    await slack.click(LEAD, card, "Allow")
    await slack.until(lambda: "Allowed by lead" in card and not card.buttons)
    await slack.until(lambda: [m for m in slack.thread(root) if m.text.strip() == "42"])

    command = f"echo {'x' * 20_000}; echo the end"
    await slack.say(LEAD, f"!run {command}", thread=root)
    card = await slack.until(lambda: slack.find("cut short", button="Deny"))
    assert command in slack.uploads[-1].text
    await slack.click(LEAD, card, "Deny")
    await slack.until(lambda: posts(slack, root, "denied"))


async def test_long_answers_arrive_whole_and_secrets_do_not(slack, site):
    root, _ = await spawn(slack, "Talk\n!say ```\n!repeat 1500 a_line()\\n\n!say ```\n!say The end.")
    await slack.until(lambda: posts(slack, root, "The end."))
    pieces = posts(slack, root, "a_line()")
    assert len(pieces) > 1
    assert sum(piece.text.count("a_line()") for piece in pieces) == 1500

    await slack.say(LEAD, "!repeat 20000 word,", thread=root)
    await slack.until(lambda: posts(slack, root, "in the file above"))
    assert [file.text for file in slack.uploads] == ["word," * 20_000]

    await slack.say(LEAD, f"!say the token is {slack.env['SLACK_BOT_TOKEN']}", thread=root)
    await slack.until(lambda: posts(slack, root, "the token is [redacted]"))

    await slack.say(LEAD, "!error out of credit", thread=root)
    await slack.until(lambda: slack.find("The turn failed") and slack.find("out of credit"))


async def test_a_message_to_an_ended_session_is_kept_and_restore_reuses_the_thread(slack, site):
    root, _ = await spawn(slack, "Say hello")
    await slack.until(lambda: posts(slack, root, "echo: Say hello"))
    await slack.click(LEAD, root, "Kill")
    await slack.until(lambda: "Killed" in root and root.buttons == ["Restore"])

    reply = await slack.say(LEAD, "one more thing", thread=root)
    offer = await slack.until(lambda: private(slack, "Your message is kept"))
    await slack.click(LEAD, offer, "Restore")
    await slack.until(lambda: posts(slack, root, "echo: one more thing"))
    await slack.until(lambda: reply.reactions == ["white_check_mark"] and "Kill" in root.buttons)
    assert slack.messages() == [root]


async def test_a_mention_spawns_with_its_file_and_mistakes_are_told_privately(slack, site):
    for typed, told in [("spwan api go", "'spawn'?"), ("spawn apo go", "'api'?"), ("help", "aside TEXT")]:
        await slack.command(LEAD, typed)
        await slack.until(lambda told=told: private(slack, told))
    assert slack.messages() == []

    mention = await slack.mention(LEAD, "Spawn api Read this", files={"trace.txt": b"line 3"})
    root = await slack.until(lambda: slack.find("Read this", button="Kill"))
    await slack.until(lambda: mention.reactions == ["white_check_mark"])
    assert slack.messages() == [mention, root]
    assert "trace.txt" in str(puppet.entries(site.log, "session/prompt"))

    big = await slack.say(LEAD, "and this", thread=root, files={"core.bin": bytes(20 * 2**20 + 1)})
    await slack.until(lambda: private(slack, "core.bin is over the limit") and big.reactions == ["x"])
    await slack.mention(LEAD, "status", thread=root)
    await slack.until(lambda: private(slack, "1 session"))
    assert len(site.prompts) == 1
