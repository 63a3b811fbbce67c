"""The installed Claude Code works against the scripted model, with no Pinard between them."""

import pytest
from acp import schema, spawn_agent_process

from tests.standins.model import bash

pytestmark = pytest.mark.agents


class Client:
    def __init__(self, watched):
        self.said = ""
        self.asked = []
        self._watched = watched

    async def session_update(self, session_id, update, **_):
        if update.session_update == "agent_message_chunk":
            self.said += update.content.text

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append((tool_call.raw_input["command"], self._watched.exists()))
        [once] = [option.option_id for option in options if option.kind == "allow_once"]
        outcome = schema.AllowedOutcome(outcome="selected", option_id=once)
        return schema.RequestPermissionResponse(outcome=outcome)


async def test_a_command_runs_once_it_is_allowed(model, claude_code, tmp_path):
    command = "touch made && echo it is made"
    model.when("make the file", bash(command), "Done.")
    client = Client(tmp_path / "made")
    # The SDK adds some of this process's variables, which `env -i` drops again.
    argv = ["env", "-i", *(f"{k}={v}" for k, v in claude_code.env.items()), *claude_code.command]
    async with spawn_agent_process(client, *argv, cwd=tmp_path, use_unstable_protocol=True) as (agent, _):
        await agent.initialize(protocol_version=1)
        session = (await agent.new_session(cwd=str(tmp_path))).session_id
        await agent.set_config_option(config_id="mode", session_id=session, value="default")
        prompt = [schema.TextContentBlock(type="text", text="make the file")]
        result = await agent.prompt(session_id=session, prompt=prompt)

    assert (result.stop_reason, client.said) == ("end_turn", "Done.")
    assert client.asked == [(command, False)]
    assert (tmp_path / "made").exists()
    assert [request.texts("tool") for request in model.requests] == [[], ["it is made"]]
