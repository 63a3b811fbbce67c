"""What a day asked of the person, and which messages ping a phone under Slack's default settings."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Post:
    """A message as it was first posted. Edits and messages that only one person sees never ping."""

    ts: str
    # Its root's ts, or its own.
    thread: str
    text: str
    mentions: bool = False
    direct: bool = False


@dataclass(frozen=True)
class Outcome:
    tasks: int
    merged: int
    # Each button's label, or the command typed.
    clicks: list[str]
    pings: list[Post]
    # Their titles.
    popups: list[str]
    faults: list[str]
    transcript: str = ""


def notifications(posts: Iterable[Post]) -> list[Post]:
    """Mentions, direct messages, and replies in a thread where the person has been mentioned."""
    followed, pinged = set(), []
    for post in sorted(posts, key=lambda post: post.ts):
        if post.mentions:
            followed.add(post.thread)
        if post.direct or post.thread in followed:
            pinged.append(post)
    return pinged
