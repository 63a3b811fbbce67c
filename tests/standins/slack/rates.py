"""Slack's published rate limits: https://docs.slack.dev/apis/web-api/rate-limits and each method's page."""

import math
from collections import defaultdict, deque

# Calls a minute, for each method in the whole workspace. Slack promises at least these.
_TIER_2, _TIER_3, _TIER_4 = 20, 50, 100
A_MINUTE = {
    "reactions.remove": _TIER_2,
    "agents.sessions.setStatus": _TIER_3,
    "chat.delete": _TIER_3,
    "chat.update": _TIER_3,
    "conversations.history": _TIER_3,
    "conversations.info": _TIER_3,
    "conversations.open": _TIER_3,
    "conversations.replies": _TIER_3,
    "files.delete": _TIER_3,
    "reactions.add": _TIER_3,
    "chat.postEphemeral": _TIER_4,
    "conversations.members": _TIER_4,
    "files.completeUploadExternal": _TIER_4,
    "files.getUploadURLExternal": _TIER_4,
    "files.info": _TIER_4,
    "users.info": _TIER_4,
    "views.open": _TIER_4,
    "views.publish": _TIER_4,
    # These two allow "several hundred".
    "chat.getPermalink": 300,
    "chat.postMessage": 300,
}
# A channel takes one post a second, threads included, and "short bursts" of a size that Slack does not give.
BURST = 5


class Window:
    """The times of the calls that were served lately."""

    def __init__(self):
        self._served = deque()

    def wait(self, now, calls, seconds):
        """How long until there is room. With room, it is 0 and the call counts."""
        while self._served and self._served[0] <= now - seconds:
            self._served.popleft()
        if len(self._served) >= calls:
            return self._served[0] + seconds - now
        self._served.append(now)
        return 0


class Rates:
    def __init__(self):
        self._methods = defaultdict(Window)
        self._quiet_at = defaultdict(float)

    def retry_after(self, call):
        if call.method == "chat.postMessage":
            channel = call.args.get("channel")
            owed = max(self._quiet_at[channel] - call.at, 0)
            if owed > BURST - 1:
                return 1
            self._quiet_at[channel] = call.at + owed + 1
        return math.ceil(self._methods[call.method].wait(call.at, A_MINUTE.get(call.method, math.inf), 60))
