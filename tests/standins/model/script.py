"""What the model says to a conversation, in no particular wire format."""

import asyncio
from dataclasses import dataclass, field
from itertools import takewhile

UNSCRIPTED = "The script has no reply to this."
# What every reply reports having used.
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
# The one model that the provider refuses.
NO_SUCH_MODEL = "no-such-model"
_ASKS_FOR_A_LABEL = ("generate a very short title", "Generate a session title", "ultra-short dashboard line")


@dataclass(frozen=True)
class Message:
    role: str  # "user", "assistant", "tool" (a result) or "system"
    text: str


@dataclass(frozen=True)
class Conversation:
    """One request to the model. Each earlier reply is one assistant message, whatever its parts."""

    system: str
    messages: list[Message]
    tools: list[str]
    body: dict = field(repr=False, default_factory=dict)
    model: str = ""
    # Each tool's JSON schema, by name.
    schemas: dict = field(repr=False, default_factory=dict)

    @classmethod
    def of(cls, messages, schemas, body, model):
        """System messages before the first other one are the system prompt."""
        opening = list(takewhile(lambda message: message.role == "system", messages))
        system = "\n".join(message.text for message in opening)
        return cls(system, messages[len(opening) :], list(schemas), body, model, schemas)

    def texts(self, role):
        return [message.text for message in self.messages if message.role == role]

    def __contains__(self, text):
        return text in self.system or any(text in message.text for message in self.messages)


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict | str  # Text, for a free-form tool.


def has_call(parts):
    return any(isinstance(part, Call) for part in parts)


class Hold:
    """Pauses a reply in mid-stream until the test releases it."""

    def __init__(self):
        self._reached = asyncio.Event()
        self._released = asyncio.Event()

    async def reached(self, timeout=60):
        await asyncio.wait_for(self._reached.wait(), timeout)

    def release(self):
        self._released.set()

    async def block(self):
        self._reached.set()
        await self._released.wait()


def chore(conversation):
    """The reply to a request that the agent makes for itself, or None. These quote the user's cues."""
    if "You are naming a coding session" in conversation.system:
        return ['{"title": "Scripted session"}']
    if "You are a title generator" in conversation.system:
        return ["Scripted session"]
    if conversation.tools == ["session_title"]:
        return [Call("session_title", {"session_title": "Scripted session"})]
    if any(ask in text for text in conversation.texts("user")[-1:] for ask in _ASKS_FOR_A_LABEL):
        return ["Scripted session"]
    return None


def choose(rules, conversation):
    """The parts of the next reply. `rules` maps a cue to its replies; the cue typed last decides.

    The place in the script is counted from the conversation, so forks, retries and reloads need no state.
    """
    given = 0
    for message in reversed(conversation.messages):
        given += message.role == "assistant"
        cues = [cue for cue in rules if message.role == "user" and cue in message.text]
        if cues:
            replies = rules[max(cues, key=lambda cue: (message.text.rfind(cue) + len(cue), len(cue)))]
            reply = replies[given] if given < len(replies) else UNSCRIPTED
            reply = reply(conversation) if callable(reply) else reply
            return reply if isinstance(reply, list) else [reply]
    return [UNSCRIPTED]
