"""Workers and agents that end, on purpose or not."""

import signal

import pytest

from pinard_core.bus.connection import NobodyThere
from pinard_core.system.processes import family
from pinard_core.worker.acp.transcript import Line, Transcript
from pinard_core.worker.session.prompts import CONTINUE
from tests.standins import puppet


async def test_a_dead_agent_ends_its_session_and_later_messages_wait_for_the_next_launch(rig):
    await rig.start(never_ask=True, profile={"asking_mode": "default"})
    first = await rig.send("!run touch a")
    request = await rig.next("permission_requested")
    [agent] = family(marker=str(rig.root))
    agent.signal(signal.SIGKILL)
    assert (await rig.next("session_ended")).reason == "agent_exited"
    await rig.control("permission", request=request.request, allow=True)
    await rig.send("touch pwned")
    with pytest.raises(NobodyThere):
        await rig.btw("Anyone?")
    assert (rig.process.returncode, await rig.bus.queued(rig.session.address)) == (None, 1)

    await rig.kill()
    await rig.start(never_ask=True, profile={"asking_mode": "default"})
    await rig.next("agent_idle")
    assert rig.prompts == ["!run touch a", CONTINUE, "touch pwned"]
    assert rig.all("turn_ended")[0].message == first
    assert rig.all("turn_ended")[-1].work.uncommitted == ()
    assert [call["value"] for call in rig.calls("session/set_config_option")] == ["default", "default"]


async def test_an_agent_that_is_killed_as_it_starts_counts_as_dead_and_not_as_unable_to_start(rig):
    await rig.start(profile={"command": ("sh", "-c", "kill -9 $$")})
    assert (await rig.next("session_ended")).reason == "agent_exited"


async def test_words_sent_twice_are_sent_again_if_the_agent_lost_the_second(rig):
    text = "!say here\n!wait go"
    (rig.workspace / "go").touch()
    await rig.start()
    await rig.turn(text)
    await rig.next("agent_idle")
    [history] = (rig.root / "puppet.log.sessions").iterdir()
    before = history.read_bytes()
    (rig.workspace / "go").unlink()
    id = await rig.send(text)
    await rig.next("receipt")
    await rig.kill()
    history.write_bytes(before)

    await rig.start()
    await rig.next("receipt")
    await rig.kill()
    await rig.send(text, id=id)
    await rig.start()
    await rig.next("agent_idle")
    assert rig.prompts == [text, text, text, CONTINUE]


async def test_an_agent_that_cannot_load_is_given_the_transcript(rig):
    await rig.start(no_load=True)
    await rig.turn("Remember the plum")
    await rig.send("!say half\n!crash")
    ended = await rig.next("session_ended")
    assert "status 1" in ended.detail
    assert "crashing as told" in ended.detail
    assert rig.all("agent_answer")[-1].text == "half"
    await rig.kill()

    await rig.start(no_load=True)
    await rig.next("session_ended")
    _, recap, again = (block["text"] for block in rig.calls("session/prompt")[-1]["prompt"])
    assert "> Remember the plum" in recap
    assert "> echo: Remember the plum" in recap
    assert again == "!say half\n!crash"


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({"profile": {"command": ("/no/agent",), "install_hint": "Get it."}}, ["/no/agent", "Get it."]),
        ({"die_at_start": True}, ["status 1", "dying at start"]),
        ({"auth_required": True, "profile": {"sign_in_hint": "Log in."}}, ["not signed in", "Log in."]),
    ],
)
async def test_an_agent_that_cannot_start_gets_the_cause_and_the_fix(rig, how, words):
    await rig.send("The task")
    await rig.start(**how)
    ended = await rig.next("session_ended")
    assert ended.reason == "cannot_start"
    assert [word for word in words if word not in ended.detail] == []
    assert await rig.bus.queued(rig.session.address) == 1


async def test_a_journal_from_a_newer_release_is_left_alone(rig):
    rig.folder.mkdir()
    (rig.folder / "journal.json").write_text('{"format": 2}')
    await rig.start()
    assert "newer Pinard" in (await rig.next("session_ended")).detail
    assert (rig.folder / "journal.json").read_text() == '{"format": 2}'


async def test_it_parks_only_when_idle_and_after_open_side_questions(rig):
    await rig.start()
    await rig.send("!say busy\n!wait go")
    await rig.next("receipt")
    await rig.control("park")
    await rig.btw("Busy?")
    (rig.workspace / "go").touch()
    await rig.next("agent_idle")
    await rig.turn("Still here?")
    await rig.next("agent_idle")

    question = b'{"message": "!wait %s\\n!say slow"}' % bytes(rig.root / "answer")
    await rig.bus.connection.announce(rig.bus.subjects.agent(rig.session.address, "btw"), question)
    await rig.until(lambda: "!say slow" in puppet.prompts(rig.log)[-1])
    await rig.control("park")
    await rig.btw("Parked?")
    (rig.root / "answer").touch()
    assert (await rig.next("session_ended")).reason == "parked"
    assert rig.events[-2].response == "slow"
    assert not family(marker=str(rig.root))

    rig.process.terminate()
    assert await rig.process.wait() == 0
    assert await rig.bus.newest_event() == len(rig.events)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
async def test_a_signal_stops_the_agent_and_its_commands(rig, number):
    await rig.start()
    await rig.send("!do touch began; sleep 100")
    await rig.until((rig.workspace / "began").exists)
    rig.process.send_signal(number)
    assert await rig.process.wait() == 0
    assert not family(marker=str(rig.root))
    assert (await rig.next("session_ended")).reason == "stopped"
    assert not rig.all("turn_ended")


def test_a_line_cut_short_spoils_no_other(tmp_path):
    transcript = Transcript(tmp_path)
    (tmp_path / "transcript.jsonl").write_text('{"role": "us')
    transcript.add(line := Line(role="user", text="a\nb"))
    assert list(transcript) == [line]
