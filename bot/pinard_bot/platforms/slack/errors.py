"""What Slack's refusals mean, and who can mend them."""

from collections.abc import Mapping
from typing import Any

from pinard_bot.model.platform import Gone, Rejected, SlowDown, TryAgain
from pinard_bot.platforms.slack import APP_TOKEN
from pinard_bot.platforms.slack.settings import WHERE_TO_GET
from pinard_core.model.errors import PinardError

_PASSING = {"internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org"}
_GONE = {"message_not_found", "thread_not_found", "cannot_reply_to_message"}
_BAD_TOKEN = {
    "invalid_auth",
    "not_authed",
    "token_revoked",
    "token_expired",
    "account_inactive",
    "not_allowed_token_type",
}
_BAD_BLOCKS = {"invalid_blocks", "msg_blocks_too_long"}
_INVITE = "Type /invite @pinard there."
_CAUSES = {
    "not_in_channel": f"Pinard was not invited to the Slack channel {{channel}}. {_INVITE}",
    "channel_not_found": (
        f"Pinard cannot see the Slack channel {{channel}}: it was not invited, or the id is wrong. {_INVITE}"
    ),
    "is_archived": "The Slack channel {channel} is archived. Unarchive it, or use another.",
    "restricted_action": "Posting in the Slack channel {channel} is restricted. Ask an admin to allow it.",
    "expired_trigger_id": "The form was too late for Slack, which allows 3 seconds. Try again.",
}


class Declined(Rejected):
    """A refusal that keeps Slack's own word for it."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code

    @property
    def about_blocks(self) -> bool:
        return self.code in _BAD_BLOCKS


def missing_scope(scope: str) -> str:
    return f"The Slack app lacks the {scope} scope. Add it under OAuth & Permissions, and reinstall the app."


def passing_failure(what: str, status: int, headers: Mapping[str, str]) -> PinardError | None:
    if status == 429:
        wait = headers.get("Retry-After", "")
        return SlowDown(int(wait) if wait.isdecimal() else 1)
    return TryAgain(f"Slack answered {what} with HTTP {status}.") if status >= 500 else None


def refusal(method: str, answer: Mapping[str, Any], token: str, channel: str) -> PinardError:
    """`token` is the name of the variable that the call used."""
    code = answer["error"]
    if code in ("ratelimited", "rate_limited"):
        return SlowDown(1)
    if code in _PASSING:
        return TryAgain(f"Slack answered {method} with {code}.")
    if code in _GONE:
        return Gone(f"The Slack message or thread was deleted ({code}).")
    if code in _BAD_TOKEN or (code == "missing_scope" and token == APP_TOKEN):
        return Declined(code, f"Slack refused {token} ({code}). {WHERE_TO_GET[token]}")
    if code == "missing_scope":
        return Declined(code, missing_scope(answer.get("needed", f"{method} method's")))
    if code in _CAUSES:
        return Declined(code, _CAUSES[code].format(channel=channel))
    details = " ".join(answer.get("response_metadata", {}).get("messages", ()))
    return Declined(code, f"Slack refused {method}: {code}. {details}".strip())
