"""People's messages as quoted material for an agent: who said what, cut to a limit."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pinard_bot.model.platform import File, Message
from pinard_core.model.limits import ATTACHMENT_BYTES, MB
from pinard_core.model.text import CONVERSATION, headline, plural, quoted

# At four bytes each, they fit in one message to an agent.
MOST_CHARACTERS = 40_000
MESSAGE_CHARACTERS = 10_000
MOST_LINKS = 5
MOST_FILES = 10
FILES_BYTES = 50 * MB

# A name, and the indents of a few lines.
_HEADING_CHARACTERS = 40
_ADDRESS = re.compile(r"https?://[^\s<>()\"'`]+")
# A task made only of these points at the conversation, and says nothing itself.
_POINTING = frozenset({
    "a", "about", "above", "alert", "an", "and", "any", "asap", "at", "bug", "can", "care", "check", "could",
    "debug", "do", "error", "fix", "for", "going", "handle", "have", "help", "here", "hey", "hi", "idea",
    "ideas", "implement", "into", "investigate", "is", "issue", "it", "look", "me", "mind", "of", "on", "one",
    "out", "please", "pls", "problem", "s", "sort", "take", "thanks", "that", "the", "these", "this",
    "thread", "up", "us", "what", "why", "will", "with", "would", "you",
})  # fmt: skip


class Entry(NamedTuple):
    message: Message
    # Such as "linked from the conversation".
    remark: str = ""


class Excerpt(NamedTuple):
    """The entries that fit, from the start and from the end, and how many lay between."""

    start: list[Entry]
    skipped: int
    end: list[Entry]

    @property
    def messages(self) -> list[Message]:
        return [entry.message for entry in (*self.start, *self.end)]


def seen(message: Message) -> str:
    """All that a person can read in the message."""
    return "\n".join(filter(None, (message.text.strip(), message.material.strip())))


def has_material(message: Message) -> bool:
    """Whether it gives an agent something to go on besides its words."""
    return bool(message.files or message.material or message.origin.thread)


def addresses(messages: Sequence[Message]) -> list[str]:
    found = (url.rstrip(".,;:!?") for message in messages for url in _ADDRESS.findall(seen(message)))
    return list(dict.fromkeys(found))


def excerpt(entries: Sequence[Entry]) -> Excerpt:
    """Cut to the limit. The start has the report and the end has the request, so the middle goes."""
    sizes = [len(_body(entry.message)) + _HEADING_CHARACTERS for entry in entries]
    first = _fitting(sizes, MOST_CHARACTERS // 3)
    last = _fitting(sizes[first:][::-1], MOST_CHARACTERS - sum(sizes[:first]))
    return Excerpt(list(entries[:first]), len(entries) - first - last, list(entries[len(entries) - last :]))


def _fitting(sizes: Sequence[int], room: int) -> int:
    for count, size in enumerate(sizes):
        if (room := room - size) < 0:
            return count
    return len(sizes)


def cuts(kept: Excerpt) -> list[str]:
    """What the agent does not get of the messages, each in a few words."""
    found = []
    if kept.skipped:
        limit = f"the limit is {MOST_CHARACTERS:,} characters"
        found.append(f"{plural(kept.skipped, 'message')} from the middle of the thread ({limit})")
    if long := sum(len(_whole(message)) > MESSAGE_CHARACTERS for message in kept.messages):
        found.append(f"the middle of {plural(long, 'message')} of over {MESSAGE_CHARACTERS:,} characters")
    if hidden := [message.unreadable for message in kept.messages if message.unreadable]:
        found.append(f"{plural(len(hidden), 'message')} that Pinard cannot read. {hidden[0]}")
    return found + list(dict.fromkeys(thing for message in kept.messages for thing in message.left_out))


def chosen_files(messages: Sequence[Message]) -> tuple[list[File], list[str]]:
    """The files to fetch, and words for the others. The first message's come first, then the newest."""
    ordered = [file for one in (*messages[:1], *messages[:0:-1]) if not one.own for file in one.files]
    chosen, too_large, over, room = list[File](), [], 0, FILES_BYTES
    for file in dict.fromkeys(ordered):
        if file.size > ATTACHMENT_BYTES:
            too_large.append(f"{headline(file.name)} (over {ATTACHMENT_BYTES // MB} MB)")
        elif len(chosen) < MOST_FILES and file.size <= room:
            chosen.append(file)
            room -= file.size
        else:
            over += 1
    limit = f"(the limit is {MOST_FILES} files and {FILES_BYTES // MB} MB)"
    return chosen, too_large + ([f"{plural(over, 'more file')} {limit}"] if over else [])


def transcript(kept: Excerpt, names: Mapping[str, str], left_out: Sequence[str]) -> str:
    """The text for the agent, or "" if there is nothing to tell. `names` is by user id."""
    gap = [f"[{plural(kept.skipped, 'message')} left out here]"] if kept.skipped else []
    missing = ["Left out:\n" + _indented("\n".join(left_out))] if left_out else []
    blocks = [*(_block(e, names) for e in kept.start), *gap, *(_block(e, names) for e in kept.end), *missing]
    return f"{CONVERSATION}\n\n" + quoted("\n\n".join(blocks)) if blocks else ""


def _block(entry: Entry, names: Mapping[str, str]) -> str:
    message = entry.message
    # One webhook can post under many names.
    given = (message.from_bot and message.author) or names.get(message.speaker.user) or message.author
    name = "Pinard" if message.own else given or "Someone"
    remarks = ", ".join(filter(None, ("a bot" if message.from_bot else "", entry.remark)))
    return f"{' '.join(name.split())[:80]}{f' ({remarks})' if remarks else ''}:\n{_body(message)}"


def _whole(message: Message) -> str:
    return _indented("\n".join((seen(message), *(f"[file: {file.name}]" for file in message.files))).strip())


def _body(message: Message) -> str:
    text, half = _whole(message), MESSAGE_CHARACTERS // 2
    if (over := len(text) - MESSAGE_CHARACTERS) <= 0:
        return text
    return f"{text[:half]}\n[{over:,} characters left out here]\n  {text[-half:]}"


def _indented(text: str) -> str:
    """Only a speaker's name starts a line, so nobody can put words in another's mouth."""
    return "\n".join(f"  {line}" for line in text.splitlines())


def is_vague(task: str) -> bool:
    """Whether it would make a poor title, as "can you fix this?" would."""
    return _POINTING.issuperset(re.findall(r"[^\W_]+", _ADDRESS.sub("", task).lower()))


def subject_of(texts: Sequence[str]) -> str:
    """The first line that says what the texts are about. One that ends in a colon only introduces more."""
    lines = (line.strip(" >*_`#") for text in texts for line in text.splitlines())
    telling = [line for line in lines if not is_vague(line) and not re.fullmatch(r"\[.*\]", line)]
    return next((line for line in telling if not line.endswith(":")), telling[0] if telling else "")
