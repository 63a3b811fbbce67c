"""Messages in, events out."""

import base64

from pinard_core.model.limits import EVENT_CHARACTERS
from pinard_core.model.sessions import Origin


async def test_a_turn_is_reported_in_order_and_starts_with_the_three_layers(rig):
    origin = Origin(surface="slack", channel="C1", message="1.2")
    id = await rig.send("!say Looking.\n!do true\n!say Done.", origin=origin, sender="lead")
    outputs = []
    async with rig.bus.live_output(lambda _, output: outputs.append(output)):
        await rig.start(vigne={"agent_rules": "Never use tabs."})
        await rig.next("agent_idle")

    started, delivered, answer, ended, done, _ = rig.events
    assert (started.message, started.sender, started.origin) == (id, "lead", origin)
    assert (delivered.status, done.status, done.origin) == ("delivered", "done", origin)
    assert (answer.text, ended.summary, ended.work.head) == ("Looking.\n\nDone.", "Done.", "")
    assert [(event.seq, event.launch) for event in rig.events] == [(n, 1) for n in range(1, 7)]
    assert [(o.kind, o.text.strip(), o.turn) for o in outputs] == [
        ("text", "Looking.", id),
        ("tool", "true", id),
        ("text", "Done.", id),
    ]
    rules = rig.calls("session/prompt")[0]["prompt"][0]["text"]
    assert rules.index("There is no remote") < rules.index(rig.session.task) < rules.index("Never use tabs.")


async def test_a_long_message_to_a_busy_agent_arrives_once_byte_for_byte_after_the_turn(rig):
    text = "".join(f" {n} \"é\" 'q' $(touch pwned) `x` {'w' * 55}\r\n" for n in range(250))
    await rig.start()
    await rig.send("!say busy\n!wait go")
    await rig.next("receipt")
    id = await rig.send(text)
    await rig.send(text, id=id)
    assert (await rig.btw("Still there?")).ok
    assert text not in rig.prompts
    assert not [receipt for receipt in rig.all("receipt") if receipt.message == id]

    (rig.workspace / "go").touch()
    await rig.next("agent_idle")
    assert rig.calls("session/prompt")[-1]["prompt"] == [{"type": "text", "text": text}]
    assert rig.prompts.count(text) == 1
    assert [r.status for r in rig.all("receipt") if r.message == id] == ["delivered", "done"]


async def test_messages_sent_as_turns_end_need_no_nudge_and_junk_holds_up_none(rig):
    await rig.start()
    await rig.next("agent_idle")
    await rig.bus.connection.store(rig.bus.subjects.inbox(rig.session.address).subject, b"\xff not JSON")
    for number in range(6):
        await rig.send(f"number {number % 3}", id="")
        await rig.next("agent_answer")
    assert rig.prompts == [f"number {number % 3}" for number in range(6)]


async def test_huge_and_junk_lines_are_survived_and_errors_end_only_the_turn(rig):
    await rig.start()
    await rig.turn("!junk\n!repeat 1000000 0123456789")
    parts = rig.all("agent_answer")
    assert "".join(part.text for part in parts) == "0123456789" * 1_000_000
    assert {part.parts for part in parts} == {len(parts)} == {-(-10_000_000 // EVENT_CHARACTERS)}
    assert "not JSON-RPC" in (rig.folder / "worker.log").read_text()

    failed = await rig.turn("!error overloaded")
    assert (failed.outcome, failed.error) == ("failed", "overloaded")
    assert (await rig.turn("again")).summary == "echo: again"


async def test_the_plan_is_published_and_a_turn_says_whether_another_follows(rig):
    outputs = []
    await rig.send("!plan +Read it; >Mend it; Test it\n!say One.")
    await rig.send("Two.")
    async with rig.bus.live_output(lambda _, output: outputs.append(output)):
        await rig.start()
        await rig.next("agent_idle")
    assert (outputs[0].kind, outputs[0].text) == ("plan", "✓ Read it\n→ Mend it\n○ Test it")
    assert [ended.more_queued for ended in rig.all("turn_ended")] == [True, False]


async def test_an_answer_says_whether_its_turn_made_commits(rig):
    await rig.start()
    for text in ("!do echo looked", "!commit a.txt one", "!do echo looked again"):
        await rig.turn(text)
    assert [answer.committed for answer in rig.all("agent_answer")] == [False, True, False]


async def test_a_turn_that_fails_or_has_no_text_is_marked_as_failed(rig):
    for text in ("!error boom", "!nothing", "Hello"):
        await rig.send(text)
    await rig.start()
    await rig.next("agent_idle")
    assert [r.status for r in rig.all("receipt") if r.status != "delivered"] == ["failed", "failed", "done"]
    assert [ended.no_answer for ended in rig.all("turn_ended")] == [False, True, False]


async def test_attachments_are_saved_under_safe_names_and_images_are_shown(rig):
    image = await rig.bus.put_file("shot.png", "image/png", b"\x89PNG")
    notes = await rig.bus.put_file("../../no tes.txt", "text/plain", b"notes")
    await rig.start(profile={"takes_system_prompt": True})
    await rig.turn("See these", attachments=(image, notes, notes.but(id="0" * 32, name="old.txt")))

    picture, listing, words = rig.calls("session/prompt")[0]["prompt"]
    assert base64.b64decode(picture["data"]) == b"\x89PNG"
    [saved] = (rig.folder / "attachments" / notes.id).iterdir()
    assert saved.read_bytes() == b"notes"
    assert str(saved) in listing["text"]
    assert "old.txt has expired" in listing["text"]
    assert words["text"] == "See these"
    assert rig.calls("session/new")[0]["systemPrompt"]["mode"] == "append"


async def test_secrets_reach_no_event_no_live_output_and_no_pane(rig):
    secret, outputs = "hunter2-hunter2", []
    await rig.start(secrets=(secret,))
    async with rig.bus.live_output(lambda _, output: outputs.append(output)):
        await rig.send(f"!say \x1b[2Jit is {secret}\n!run echo {secret}\n!write {secret} x")
        request = await rig.next("permission_requested")
        await rig.control("permission", request=request.request, allow=True)
        await rig.next("agent_idle")
        assert (await rig.btw(f"!say {secret}")).text == "[redacted]"
        await rig.next("btw_reply")

    assert request.detail == "echo [redacted]"
    assert outputs
    assert secret not in repr([rig.events, outputs])
    assert "\nit is [redacted]" in rig.pane.read_text()
    assert secret not in rig.pane.read_text()
    assert "\x1b" not in rig.pane.read_text()
