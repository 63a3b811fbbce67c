"""What mends a turn that failed on a sign-in or on a full context."""

import pytest

from pinard_core.model.events import Answer, TurnEnded
from pinard_core.model.messages import COMPACT
from pinard_core.model.sessions import Origin
from pinard_core.worker.acp import failures
from pinard_core.worker.acp.rpc import RpcError
from tests.standins import puppet


@pytest.mark.parametrize(
    ("error", "signed_out", "full"),
    [
        ("401", True, False),
        ("Internal error: unexpected status 401 Unauthorized", True, False),
        ('API Error: {"type":"authentication_error"}', True, False),
        ("prompt is too long: 200,401 tokens > 200,000 maximum", False, True),
        ("Your input exceeds the context window of this model", False, True),
        ("This model's maximum context length is 401 tokens", False, True),
        ("Overloaded (request 7f-401-9c, after 401.5 s)", False, False),
    ],
)
def test_an_error_is_told_by_its_words(error, signed_out, full):
    assert (failures.is_signed_out(RpcError(error)), failures.is_context_full(RpcError(error))) == (
        signed_out,
        full,
    )


async def test_a_plain_401_a_new_sign_in_and_a_reply_give_a_new_process_and_compact_is_a_verb(site):
    await site.up()
    id = await site.spawn(f"!signed-out {site.folder}/token")
    assert "not signed in (API Error: 401" in (await site.ask("session_failed")).parts[0].text
    await site.session(id, runtime="stopped")
    (site.folder / "token").touch()
    await site.send(id, "I have signed in")
    await site.event(id, Answer, lambda answer: answer.text == "echo: I have signed in")
    assert len(set(puppet.pids(site.log))) == 2

    await site.send(id, "!full\nNow the tests")
    await site.event(id, TurnEnded, lambda ended: ended.context_full)
    await site.pinard("compact", id)
    await site.event(id, Answer, lambda answer: answer.text == "echo: > Now the tests")


@pytest.mark.parametrize("own_command", [True, False])
async def test_a_full_context_is_compacted_and_the_failed_turn_is_taken_up(rig, own_command):
    origin = Origin(surface="slack", channel="C1", message="1.2")
    await rig.start(compacts=own_command)
    await rig.turn("The task")
    assert (await rig.turn("!full\nMend the redirect", origin=origin, sender="lead")).context_full

    assert (await rig.turn("", type=COMPACT)).more_queued
    again = await rig.next("turn_ended")
    assert (again.outcome, again.origin, again.summary) == ("finished", origin, "echo: > Mend the redirect")
    assert ("/compact" in rig.prompts, len(rig.calls("session/new"))) == (own_command, 2 - own_command)
    assert ("> The task" in puppet.prompts(rig.log)[-1]) != own_command
    assert "# Working under Pinard" in puppet.prompts(rig.log)[-1]
    assert again.conversation == rig.calls("session/prompt")[-1]["sessionId"]
    assert not (await rig.turn("", type=COMPACT)).more_queued
