"""One prompt in hand: what the agent knows of it, and can do about it."""

import threading
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from pinard_core.agent_side.bridges.session import Session
from pinard_core.agent_side.bridges.wire import Json, Wire, new_id, text_block, text_of

T = TypeVar("T")

ROLES = {"user_message_chunk": "user", "agent_message_chunk": "agent"}
PERMISSION_OPTIONS = [
    {"optionId": "allow-once", "name": "Yes", "kind": "allow_once"},
    {"optionId": "allow-with-updates", "name": "Yes, always", "kind": "allow_always"},
    {"optionId": "reject", "name": "No", "kind": "reject_once"},
]


class Cancelled(BaseException):
    """Unwinds a turn that the client cancelled, past any `except Exception` of the agent's."""


class Message(NamedTuple):
    role: str  # "user" or "agent"
    text: str


class Ran(NamedTuple):
    status: int
    output: str


def diff(file: Path | str, old: str | None, new: str) -> Json:
    return {"type": "diff", "path": str(file), "oldText": old, "newText": new}


class Mailbox:
    """What a turn waits on. An exception that is put in is raised in the waiter."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Any] = SimpleQueue()

    def put(self, item: object) -> None:
        self._queue.put(item)

    def get(self) -> Any:
        if isinstance(item := self._queue.get(), BaseException):
            raise item
        return item


class Turn:
    """Once the client cancels, every action raises `Cancelled`."""

    def __init__(self, wire: Wire, session: Session, blocks: list[Json]) -> None:
        self.session = session
        self.prompt = text_of(blocks)
        self.images = [block for block in blocks if block["type"] == "image"]
        self.cwd = session.cwd
        self.is_fork = session.parent is not None
        self.cancelled = threading.Event()
        self.result: Json = {"stopReason": "end_turn"}
        self._wire = wire
        self._mailboxes: list[Mailbox] = []
        self._accepted = False

    @property
    def history(self) -> list[Message]:
        """What was said before this turn's prompt."""
        said = [update for update in self.session.updates() if update["sessionUpdate"] in ROLES]
        messages = [Message(ROLES[each["sessionUpdate"]], each["content"]["text"]) for each in said]
        prompts = [index for index, message in enumerate(messages) if message.role == "user"]
        return messages[: prompts[-1]] if self._accepted else messages

    def accept(self) -> None:
        """The agent has the prompt for good, so a replay may show it: the client will not send it again."""
        if not self._accepted:
            self._accepted = True
            self.session.save({"sessionUpdate": "user_message_chunk", "content": text_block(self.prompt)})

    def say(self, text: str) -> None:
        self._update(sessionUpdate="agent_message_chunk", content=text_block(text))

    def spent(self, *, tokens: int, used: int, size: int, dollars: float) -> None:
        """`tokens` are this turn's, `used` and `size` the context's, and `dollars` the conversation's."""
        self.result["usage"] = {"totalTokens": tokens}
        # Zero means that the model's price is unknown.
        cost = {"cost": {"amount": dollars, "currency": "USD"}} if dollars else {}
        self._wire.update(
            self.session.id, {"sessionUpdate": "usage_update", "used": used, "size": size, **cost}
        )

    def begin(self, tool: str, ask: bool = True, **fields: object) -> str | None:
        """Announce a tool call, and give its id if it may go ahead."""
        call = f"call-{new_id()}"
        described = {"toolCallId": call, "name": tool, **fields}
        self._update(sessionUpdate="tool_call", status="pending", **described)
        if ask and self.session.asks and not self._permitted(described):
            self._advance(call, "failed")
            return None
        self._advance(call, "in_progress")
        return call

    def finish(self, call: str, *, ok: bool = True, output: str | None = None) -> None:
        content = {} if output is None else {"content": [{"type": "content", "content": text_block(output)}]}
        self._advance(call, "completed" if ok else "failed", **content)

    def run(self, command: str, *, ask: bool = True) -> Ran | None:
        """Run a shell command as a tool call. None means that permission was denied."""
        call = self.begin("Bash", ask, kind="execute", title=command, rawInput={"command": command})
        if call is None:
            return None
        ran = self._shell(command)
        self.finish(call, ok=not ran.status, output=ran.output)
        return ran

    def write(self, path: str | Path, text: str, *, ask: bool = True) -> bool:
        """Write a file as a tool call. False means that permission was denied."""
        file = self.cwd / path
        call = self.begin_write(path, file.read_text(encoding="utf-8") if file.exists() else None, text, ask)
        if call is None:
            return False
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        self.finish(call)
        return True

    def begin_write(self, path: str | Path, old: str | None, new: str, ask: bool = True) -> str | None:
        file = self.cwd / path
        return self.begin(
            "Write",
            ask,
            kind="edit",
            title=f"Write {path}",
            rawInput={"file_path": str(file), "content": new},
            locations=[{"path": str(file)}],
            content=[diff(file, old, new)],
        )

    def mailbox(self) -> Mailbox:
        self._mailboxes.append(mailbox := Mailbox())
        self.check()
        return mailbox

    def wait_for(self, work: Callable[[], T]) -> T:
        """Do blocking work in a thread, which a cancel leaves behind."""
        mailbox = self.mailbox()

        def attempt() -> None:
            try:
                mailbox.put(work())
            except BaseException as error:  # noqa: BLE001 - raised again in the waiter
                mailbox.put(error)

        threading.Thread(target=attempt, daemon=True).start()
        result: T = mailbox.get()
        return result

    def cancel(self) -> None:
        self.cancelled.set()
        for mailbox in list(self._mailboxes):
            mailbox.put(Cancelled())

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    def _update(self, **update: object) -> None:
        self.check()
        self.session.save(update)
        self._wire.update(self.session.id, update)

    def _advance(self, call: str, status: str, **fields: object) -> None:
        self._update(sessionUpdate="tool_call_update", toolCallId=call, status=status, **fields)

    def _permitted(self, call: Json) -> bool:
        params = {"sessionId": self.session.id, "toolCall": call, "options": PERMISSION_OPTIONS}
        answer = self.mailbox()
        self._wire.request("session/request_permission", params, answer.put)
        chosen = answer.get().get("outcome", {}).get("optionId")
        return any(o["optionId"] == chosen and o["kind"].startswith("allow") for o in PERMISSION_OPTIONS)

    def _shell(self, command: str) -> Ran:
        import subprocess  # Slow to import, and most turns run nothing.

        # A process group of its own, so that a cancel can end all that it starts.
        process = subprocess.Popen(
            ["sh", "-c", command],
            cwd=self.cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        self.session.commands.add(process.pid)

        def collect() -> Ran:
            output, _ = process.communicate()
            self.session.commands.discard(process.pid)
            return Ran(process.returncode, output)

        return self.wait_for(collect)
