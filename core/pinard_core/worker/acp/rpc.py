"""JSON-RPC with a child process, one message a line. The ACP SDK would cost each worker 2 s and 20 MB."""

import asyncio
import itertools
import json
import logging
import signal
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pinard_core.model.errors import PinardError
from pinard_core.model.limits import KB, MB
from pinard_core.model.text import clip, printable

Json = dict[str, Any]
log = logging.getLogger(__name__)

LINE_BYTES = 64 * MB
_ERROR_BYTES = 2 * KB
# Its children may hold its pipes open, and it may close them a moment before it exits.
_LAST_WORDS_SECONDS = 0.25


class RpcError(PinardError):
    """The agent answered with an error, or with something that makes no sense."""

    def __init__(self, message: str, code: object = None) -> None:
        super().__init__(message)
        self.code = code


class Gone(PinardError):
    """The agent's process can no longer be spoken to."""


class Peer(asyncio.SubprocessProtocol):
    """Our end of the child's pipes. `on_call` gets its requests and notifications, in order."""

    def __init__(self, on_call: Callable[[Json], None]) -> None:
        self._on_call = on_call
        self._ids = itertools.count(1)
        self._awaited: dict[int, asyncio.Future[Json]] = {}
        self._line = bytearray()
        self._errors = b""
        self._transport: asyncio.SubprocessTransport | None = None
        # Told, in a sentence, of the first line that is not JSON-RPC.
        self.on_junk: Callable[[str], None] | None = None
        self.gone = asyncio.Event()
        self.exit_reason = ""

    async def start(
        self, argv: Sequence[str], cwd: str, env: Mapping[str, str], inherit: Sequence[int] = ()
    ) -> int:
        # A session of its own keeps the pane's Ctrl-C from it.
        self._transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: self, *argv, cwd=cwd, env=env, pass_fds=inherit, start_new_session=True
        )
        return self._transport.get_pid()

    def send(self, **message: object) -> None:
        pipe = self._transport and self._transport.get_pipe_transport(0)
        if isinstance(pipe, asyncio.WriteTransport) and not pipe.is_closing():
            pipe.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def request(self, method: str, params: Json, within: float | None) -> Json:
        if self.gone.is_set():
            raise Gone(self.exit_reason)
        id = next(self._ids)
        self._awaited[id] = asyncio.get_running_loop().create_future()
        self.send(id=id, method=method, params=params)
        try:
            async with asyncio.timeout(within):
                answer = await self._awaited[id]
        except TimeoutError:
            raise RpcError(f"no answer to {method} within {within:g} s{self._last_words()}") from None
        finally:
            del self._awaited[id]
        if (error := answer.get("error")) is not None:
            raise _refusal(error)
        result = answer.get("result")
        return result if isinstance(result, dict) else {}

    def abandon(self, why: str) -> None:
        """Fail every open request. `why` ends the sentence "The agent …"."""
        if self.gone.is_set():
            return
        self.exit_reason = f"The agent {why}{self._last_words() or '.'}"
        self.gone.set()
        for future in self._awaited.values():
            if not future.done():
                future.set_exception(Gone(self.exit_reason))

    @property
    def was_killed(self) -> bool:
        """Whether someone else killed it, as the system does when short of memory. That is not its fault."""
        code = self._transport.get_returncode() if self._transport else None
        # bubblewrap passes a signal on as a shell does.
        return any(code in (-number, 128 + number) for number in (signal.SIGKILL, signal.SIGTERM))

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        if fd == 2:
            self._errors = (self._errors + data)[-_ERROR_BYTES:]
        elif not self.gone.is_set():
            *ends, rest = data.split(b"\n")
            for end in ends:
                line, self._line = self._line + end, bytearray()
                self._receive(line.decode(errors="replace"))
            self._line += rest
            if len(self._line) > LINE_BYTES:
                self._line.clear()
                self.abandon(f"sent a message over the limit of {LINE_BYTES // MB} MB")

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.process_exited()

    def process_exited(self) -> None:
        asyncio.get_running_loop().call_later(_LAST_WORDS_SECONDS, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        code = self._transport.get_returncode() if self._transport else None
        if code is None:
            self.abandon("closed its output")
        elif code < 0:
            self.abandon(f"was ended by signal {-code} ({signal.strsignal(-code)})")
        else:
            self.abandon(f"exited with status {code}")

    def _last_words(self) -> str:
        words = printable(self._errors.decode(errors="replace")).strip()
        return f". It last wrote:\n{words}" if words else ""

    def _receive(self, line: str) -> None:
        match message := _parse(line):
            case {"method": str()}:
                self._on_call(message)
            case {"id": int(id)}:
                if (future := self._awaited.get(id)) and not future.done():
                    future.set_result(message)
            case _ if line.strip():
                self._junk(line)

    def _junk(self, line: str) -> None:
        log.warning("The agent printed a line that is not JSON-RPC: %r", clip(line, 200))
        self.pipe_data_received(2, f"{clip(line, 200)}\n".encode())
        tell, self.on_junk = self.on_junk, None
        if tell:
            tell(
                f"The agent printed a line of {len(line):,} characters that is not ACP. "
                f"Pinard skips such lines{self._last_words()}"
            )


def _parse(line: str) -> Any:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if "\\ud" in line or "\\uD" in line:
        # JavaScript can cut an emoji in two, and half of one cannot be encoded again.
        return json.loads(json.dumps(message, ensure_ascii=False).encode(errors="replace"))
    return message


def _refusal(error: Any) -> RpcError:
    if not isinstance(error, dict):
        return RpcError(str(error))
    data = f" ({json.dumps(error['data'], ensure_ascii=False)})" if error.get("data") else ""
    return RpcError(f"{error.get('message', 'error')}{data}", error.get("code"))
