"""One agent process, and the conversations that it holds, in the Agent Client Protocol."""

import asyncio
import contextlib
import difflib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from pydantic import ValidationError

from pinard_core.agent_side.bridges.wire import INVALID_PARAMS, METHOD_NOT_FOUND, text_block
from pinard_core.config.agent_profile import AgentProfile
from pinard_core.model.errors import PinardError
from pinard_core.sandbox.online import Start
from pinard_core.system.processes import MARKER, Process, stop_family
from pinard_core.system.service import finishes
from pinard_core.worker.acp import choices, plan_mode
from pinard_core.worker.acp.launch import Launch
from pinard_core.worker.acp.rpc import Gone, Json, Peer, RpcError
from pinard_core.worker.acp.updates import PermissionCall, Speech, ToolCall, Update, Wire

log = logging.getLogger(__name__)

_VERSION = 1
_MODELS_SHOWN = 12
_CALL_SECONDS = 120
_TIDY_SECONDS = 10
_STOP_SECONDS = 1.0
_COMMANDS_SECONDS = 2

# True allows, False refuses and None cancels.
Respond = Callable[[bool | None], None]
# How to start the agent in a sandbox, which is served until the context ends.
Confine = Callable[[Start], contextlib.AbstractAsyncContextManager[Start]]


class CannotStart(PinardError):
    """Trying again will not help until a person has acted."""


class Listener(Protocol):
    def update(self, update: Update) -> None: ...

    def permission(self, call: PermissionCall, respond: Respond) -> None: ...


class Aside(Speech):
    """Listens to a prompt that may do nothing."""

    def update(self, update: Update) -> None:
        self.hear(update)

    def permission(self, call: PermissionCall, respond: Respond) -> None:
        respond(False)


class Capabilities(Wire):
    load_session: bool | None = None
    prompt_capabilities: Json | None = None
    session_capabilities: Json | None = None


class Command(Wire):
    name: str


class Agent:
    def __init__(self, profile: AgentProfile, env: dict[str, str]) -> None:
        self.profile = profile
        self.marker = env[MARKER]
        self.peer = Peer(self._on_call)
        self.process: Process | None = None
        # By conversation. What comes for any other is dropped, or refused.
        self.listeners: dict[str, Listener] = {}
        # For the session's own conversation. A side question never gets them.
        self.mcp_servers: list[Json] = []
        # Where a folder that the agent is to see must be made. None: any temporary folder will do.
        self.shared: Path | None = None
        self.env = env
        self._confinement = contextlib.AsyncExitStack()
        # The names of its slash commands, which it may tell at any time after a conversation has opened.
        self._commands: list[str] = []
        self._told_commands = asyncio.Event()
        # To be chosen in each conversation.
        self._model = ""
        self._capabilities = Capabilities()
        # By conversation: the answer that opened it, and the mode that it was given or came with.
        self._opened: dict[str, tuple[Json, str]] = {}
        # The requests for permission that have no answer yet, by their ids as JSON-RPC has them.
        self._unanswered: dict[str, Respond] = {}
        self.on_withdrawn: Callable[[Respond], None] = lambda respond: respond(None)

    async def start(
        self, cwd: str, folder: Path, model: str = "", rules: str = "", confine: Confine | None = None
    ) -> None:
        self.shared = folder if confine else None
        launch = Launch(self.profile, folder, model, rules)
        self._model = "" if self.profile.model_arguments else model
        try:
            launch.write_files()
            start = Start(launch.argv, launch.environment(self.env))
            if confine:
                start = await self._confinement.enter_async_context(confine(start))
            self.process = Process.find(await self.peer.start(start.argv, cwd, start.env, start.descriptors))
        except OSError as error:
            hint = self.profile.install_hint or "Check its `command` in vignes.yaml."
            raise CannotStart(
                f"Could not run the agent {self.profile.name}: {error.strerror}: {error.filename}. {hint}"
            ) from error
        hello = await self._call("initialize", protocolVersion=_VERSION, clientCapabilities={})
        if (version := hello.get("protocolVersion")) != _VERSION:
            raise RpcError(f"it speaks version {version} of ACP, and Pinard speaks version {_VERSION}")
        try:
            self._capabilities = Capabilities.model_validate(hello.get("agentCapabilities") or {})
        except ValidationError as error:
            raise RpcError("its capabilities are not those of ACP") from error

    async def stop(self) -> None:
        self.peer.abandon("was stopped")
        await stop_family([self.process] if self.process else [], self.marker, _STOP_SECONDS)
        self.peer.close()
        await self._confinement.aclose()

    def can(self, verb: str) -> bool:
        if verb == "load":
            return bool(self._capabilities.load_session)
        return (self._capabilities.session_capabilities or {}).get(verb) not in (None, False)

    @property
    def takes_images(self) -> bool:
        return bool((self._capabilities.prompt_capabilities or {}).get("image"))

    async def command_among(self, names: Sequence[str]) -> str:
        """The first of those slash commands that it has, or ""."""
        await finishes(self._told_commands.wait(), _COMMANDS_SECONDS)
        return next((f"/{name}" for name in names if name in self._commands), "")

    def signed_out(self, error: RpcError) -> CannotStart:
        hint = self.profile.sign_in_hint or "Sign in to it on that machine."
        return CannotStart(f"The agent {self.profile.name} is not signed in ({error}). {hint}")

    async def open(self, verb: str, cwd: str, mode: str = "", **params: object) -> str:
        """Make, load, resume or fork a conversation in which the agent asks first. Returns its id."""
        opened = await self._call(f"session/{verb}", **{"cwd": cwd, "mcpServers": []} | params)
        conversation = params["sessionId"] if verb in ("load", "resume") else opened.get("sessionId")
        if not isinstance(conversation, str):
            raise RpcError(f"session/{verb} gave no sessionId")
        if self._model:
            try:
                await self._set(conversation, "model", self._model, opened)
            except RpcError as error:
                raise self._no_such_model(error, choices.models(opened)) from error
        if mode := mode or self.profile.asking_mode:
            try:
                await self._set(conversation, "mode", mode, opened)
            except RpcError as error:
                raise CannotStart(
                    f"The agent {self.profile.name} refused the mode '{mode}' ({error}), so it would act "
                    "without asking. Install a version that has that mode."
                ) from error
        self._opened[conversation] = opened, mode or choices.current_mode(opened)
        return conversation

    def mode_of(self, conversation: str) -> str:
        """The mode that it was opened in, or "" if that is not known."""
        return self._opened[conversation][1]

    async def set_mode(self, conversation: str, mode: str) -> None:
        method, params = choices.request_for("mode", mode, self._opened[conversation][0])
        await self.peer.request(method, {"sessionId": conversation, **params}, _TIDY_SECONDS)

    async def _set(self, conversation: str, setting: choices.Setting, value: str, opened: Json) -> None:
        method, params = choices.request_for(setting, value, opened)
        await self._call(method, sessionId=conversation, **params)

    def _no_such_model(self, error: RpcError, offered: list[str]) -> CannotStart:
        if error.code == METHOD_NOT_FOUND:
            return CannotStart(
                f"The agent {self.profile.name} offers no choice of model, so it cannot use '{self._model}'. "
                "Name the model in its own settings instead."
            )
        likest = difflib.get_close_matches(self._model, offered, _MODELS_SHOWN, cutoff=0)
        others = f" and {more} more" if (more := len(offered) - len(likest)) else ""
        offer = f" It offers {', '.join(likest)}{others}." if likest else ""
        return CannotStart(
            f"The agent {self.profile.name} refused the model '{self._model}' ({error}).{offer} "
            f"Choose another with `handoff SESSION {self.profile.name} --model NAME`."
        )

    async def prompt(self, conversation: str, blocks: list[Json], within: float | None = None) -> Json:
        """Play one turn. By default it may take any time: an interrupt is what bounds it."""
        params = {"sessionId": conversation, "prompt": blocks}
        return await self.peer.request("session/prompt", params, within)

    async def prompt_aside(
        self, conversation: str, text: str, within: float | None = None
    ) -> tuple[Json, str]:
        """Run a slash command between prompts. Returns its result and its words, which nobody is shown."""
        usual, self.listeners[conversation] = self.listeners[conversation], (aside := Aside())
        try:
            return await self.prompt(conversation, [text_block(text)], within), aside.text
        finally:
            self.listeners[conversation] = usual

    def cancel(self, conversation: str) -> None:
        self.peer.send(method="session/cancel", params={"sessionId": conversation})

    async def discard(self, conversation: str) -> None:
        self.listeners.pop(conversation, None)
        self._opened.pop(conversation, None)
        for verb in filter(self.can, ("close", "delete")):
            try:
                await self.peer.request(f"session/{verb}", {"sessionId": conversation}, _TIDY_SECONDS)
            except (RpcError, Gone) as error:
                log.warning("Could not %s a side conversation: %s", verb, error)

    async def _call(self, method: str, **params: object) -> Json:
        return await self.peer.request(method, params, _CALL_SECONDS)

    def _on_call(self, call: Json) -> None:
        try:
            match call:
                case {
                    "method": "session/update",
                    "params": {"update": {"availableCommands": list(commands)}},
                }:
                    self._commands = [Command.model_validate(command).name for command in commands]
                    self._told_commands.set()
                case {"method": "session/update", "params": {"sessionId": str(id), "update": update}}:
                    if listener := self.listeners.get(id):
                        listener.update(Update.model_validate(update))
                case {"method": "session/request_permission", "id": _, "params": {"sessionId": str(id)}}:
                    self._on_permission(id, call["id"], PermissionCall.model_validate(call["params"]))
                case {"method": plan_mode.GROK_METHOD, "id": _, "params": {"sessionId": str(id)} as params}:
                    self._on_grok_plan(id, call["id"], params.get("planContent"))
                case {"method": "$/cancel_request", "params": {"requestId": request}}:
                    if respond := self._unanswered.get(repr(request)):
                        self.on_withdrawn(respond)
                case {"id": id}:
                    self.peer.send(id=id, error={"code": METHOD_NOT_FOUND, "message": "Method not found"})
        except ValueError as error:
            log.warning("Ignored the agent's %s: %s", call["method"], error)
            with contextlib.suppress(KeyError):
                self.peer.send(id=call["id"], error={"code": INVALID_PARAMS, "message": "Invalid params"})

    def _on_grok_plan(self, conversation: str, id: object, plan: object) -> None:
        """Pass it on as the request that other agents make. A yes and a no get the same answer."""

        def respond(allow: bool | None) -> None:
            self.peer.send(id=id, result=plan_mode.GROK_ANSWER)

        call = PermissionCall(tool_call=ToolCall(name="ExitPlanMode", raw_input={"plan": plan}), options=())
        self.listeners.get(conversation, Aside()).permission(call, respond)

    def _on_permission(self, conversation: str, id: object, call: PermissionCall) -> None:
        def respond(allow: bool | None) -> None:
            self._unanswered.pop(repr(id), None)
            self.peer.send(id=id, result=call.outcome(allow))

        self._unanswered[repr(id)] = respond
        if listener := self.listeners.get(conversation):
            listener.permission(call, respond)
        else:
            respond(False)
