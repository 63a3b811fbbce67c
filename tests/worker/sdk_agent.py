"""A minimal agent on the ACP SDK, which checks the worker's requests against the protocol's schema."""

import asyncio
import os

from acp import RequestError, run_agent, schema


class Minimal:
    """It has no load, no fork and no modes."""

    def on_connect(self, client):
        self._client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        return schema.NewSessionResponse(session_id=os.urandom(4).hex())

    async def cancel(self, session_id, **_):
        pass

    async def prompt(self, session_id, prompt, **_):
        if prompt[-1].text == "expire":
            raise RequestError.auth_required()
        if prompt[-1].text == "later":
            self._later = asyncio.create_task(self._by_itself(session_id))
        else:
            await self._say(session_id, " ".join(block.type for block in prompt))
        return schema.PromptResponse(stop_reason="end_turn")

    async def _by_itself(self, session):
        while not os.access("go", os.F_OK):
            await asyncio.sleep(0.01)
        call = {"tool_call_id": "1", "title": "Deploy", "kind": "execute", "raw_input": {"command": "deploy"}}
        await self._client.session_update(
            session_id=session, update=schema.ToolCallStart(session_update="tool_call", **call)
        )
        kinds = {"a": "allow_always", "b": "reject_once", "c": "allow_once"}
        answer = await self._client.request_permission(
            session_id=session,
            tool_call=schema.ToolCallUpdate(tool_call_id="1"),
            options=[schema.PermissionOption(option_id=id, name=id, kind=kind) for id, kind in kinds.items()],
        )
        done = schema.ToolCallProgress(
            session_update="tool_call_update", tool_call_id="1", status="completed"
        )
        await self._client.session_update(session_id=session, update=done)
        await self._say(session, f"chose {answer.outcome.option_id}")

    async def _say(self, session, text):
        content = schema.TextContentBlock(type="text", text=text)
        update = schema.AgentMessageChunk(session_update="agent_message_chunk", content=content)
        await self._client.session_update(session_id=session, update=update)


if __name__ == "__main__":
    asyncio.run(run_agent(Minimal()))
