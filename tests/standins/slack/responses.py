"""An app's answers to one command or click: in its ack, or through its response_url."""

import time
from dataclasses import dataclass, field

from .arguments import content, flag, timestamp
from .records import BOT_USER, Malformed, Message, Refused

USES = 5
SECONDS = 30 * 60


@dataclass
class Responder:
    user: str
    channel: str
    source: Message | None = None
    uses: int = 0
    answers: list = field(default_factory=list)
    given_at: float = field(default_factory=time.monotonic)

    def use_url(self, workspace, body):
        if time.monotonic() - self.given_at > SECONDS:
            raise Refused("expired_url")
        if self.uses == USES:
            raise Malformed("used_url", f"a response_url works {USES} times")
        self.uses += 1
        self.show(workspace, body)

    def show(self, workspace, body):
        source = self.source if self.source in workspace.messages else None
        if source and flag(body, "delete_original"):
            workspace.delete(source)
        # An answer to a click replaces the clicked message, for everyone, unless it says not to.
        elif source and body.get("replace_original", True) in (True, "true"):
            workspace.edit(source, **content(body))
        else:
            only_for = None if body.get("response_type") == "in_channel" else self.user
            thread = timestamp(body, "thread_ts")
            answer = workspace.post(self.channel, BOT_USER, thread, only_for=only_for, **content(body))
            self.answers.append(answer)
