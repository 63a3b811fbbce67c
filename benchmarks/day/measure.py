"""Which messages ping a phone, under Slack's default settings."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Post:
    """A message as it was first posted. Edits and messages that only one person sees never ping."""

    ts: str
    # Its root's ts, or its own.
    thread: str
    text: str
    own: bool = False
    mentions: bool = False
    direct: bool = False


def notifications(posts: Iterable[Post]) -> list[Post]:
    """Mentions, direct messages, and replies in a thread where the person has written or been mentioned."""
    followed, pinged = set(), []
    for post in sorted(posts, key=lambda post: post.ts):
        if post.own or post.mentions:
            followed.add(post.thread)
        if not post.own and (post.direct or post.thread in followed):
            pinged.append(post)
    return pinged
