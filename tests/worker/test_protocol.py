"""The worker's own ACP client, against agents that share none of its code."""

import sys
from pathlib import Path

import pytest

from pinard_core.worker.acp.rpc import Gone, Peer


async def test_a_minimal_agent_on_the_sdk(rig):
    image = await rig.bus.put_file("shot.png", "image/png", b"\x89PNG")
    await rig.start(profile={"command": (sys.executable, str(Path(__file__).with_name("sdk_agent.py")))})
    assert (await rig.turn("Look", attachments=(image,))).summary == "text text text"
    assert (await rig.btw("What?")).text == "text text text"

    await rig.turn("later")
    await rig.next("agent_idle")
    (rig.workspace / "go").touch()
    request = await rig.next("permission_requested")
    assert request.detail == "deploy"
    await rig.control("permission", request=request.request, allow=True)
    assert (await rig.next("agent_answer")).text == "chose c"
    assert (await rig.next("turn_ended")).work.uncommitted == ("go",)
    await rig.next("agent_idle")

    await rig.send("expire")
    ended = await rig.next("session_ended")
    assert ended.reason == "cannot_start"
    assert "not signed in" in ended.detail
    await rig.kill()
    await rig.start()
    assert (await rig.next("turn_ended")).summary == "echo: expire"


async def test_half_an_emoji_is_replaced_and_an_endless_line_is_refused(tmp_path):
    script = r"""read _; printf '[]\n%s\n' '{"id": 1, "result": {"text": "a\ud83d"}}'; read _; """
    script += "exec cat /dev/zero"
    peer = Peer(print)
    await peer.start(["sh", "-c", script], tmp_path, {"PATH": "/usr/bin:/bin"})
    try:
        assert await peer.request("first", {}, 30) == {"text": "a?"}
        with pytest.raises(Gone, match="over the limit of 64 MB"):
            await peer.request("second", {}, 30)
    finally:
        peer.close()
