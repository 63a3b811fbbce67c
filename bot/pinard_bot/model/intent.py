"""What a message is: a command, a reply for an agent, or a task in plain words.

Many verbs are ordinary English. So a message is a command only if all of it is one, and its first argument
names something that exists: `kill 3f9c` is a command, and `kill the old cron job` is a task.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import get_args

from pinard_bot.model.grammar import (
    PERSON_ACTIONS,
    bare,
    first_word,
    is_issue_address,
    is_typo,
    parse_command,
    starts_with_option,
)
from pinard_bot.model.vocabulary import MEANT, TOPICS, VERBS
from pinard_core.client.request import Request, Surplus
from pinard_core.features.lessons.model import ID as LESSON_ID
from pinard_core.features.parcelles.model import Action
from pinard_core.model.errors import UsageError
from pinard_core.model.names import near_miss
from pinard_core.model.session_names import looks_like_id, sessions_matching
from pinard_core.model.sessions import Session
from pinard_core.verbs import Verb

_EITHER = "That could be a command or a task, so nothing was done."
_BLANK = r"[\s\u200b-\u200d\u2060\ufeff]*"
_PREFIX = re.compile(
    rf"{_BLANK}[*_`]?(btw|aside(?!\s+from\b))[*_`]?(?:[,:.…]+[*_`]?|(?=\s|$))", re.IGNORECASE
)
_STOP = re.compile(rf"{_BLANK}[*_`]?stop[*_`]?(?:,|(?:[:;.!…]+[*_`]?|\s*[-–—]+)(?=\s)|[ \t\r]*\n)\s*", re.I)
_QUOTED = re.compile(r"\s*[\"“][^\"”]+[\"”]")
_CLAIM_CODE = re.compile(r"\W*(?:[^\W_]{4}\W?){2}[^\W_]{0,4}")
# They make a sentence of what follows a verb, and name no session, project, file or agent.
_PROSE = frozenset({
    "a", "again", "all", "an", "and", "any", "are", "back", "be", "both", "but", "can", "can't", "could",
    "did", "do", "does", "doesn't", "each", "every", "everything", "for", "has", "have", "her", "him", "how",
    "i", "if", "is", "isn't", "it", "later", "me", "my", "not", "now", "of", "on", "only", "our", "out",
    "please", "should", "some", "that", "the", "them", "these", "this", "those", "to", "up", "us", "was",
    "we", "what", "what's", "when", "where", "whether", "which", "who", "why", "with", "your",
})  # fmt: skip
# After `ask`, these say whom a program should ask, and begin no question for the régisseur.
_ASKED = frozenset({"a", "an", "before", "for", "people", "the", "them", "user", "users"})
# After a project's name, these make it a sentence's subject: "remember api is down today".
_VERBS_OF_A_SUBJECT = frozenset(
    {"can", "can't", "does", "doesn't", "has", "is", "isn't", "needs", "was", "will"}
)
_COST_WORDS = re.compile(r"by|per|last|today|\d+|(?:day|session|project|vigne|person)s?|people")
_ACTIONS = {"person": PERSON_ACTIONS, "parcelle": get_args(Action), "grants": ("revoke", "set")}
_COURTESY = re.compile(
    r"(?::[\w+-]+:|\W|\b(?:hi|hello|hey|thanks|thank|you|thx|ty|cheers|ok|okay|great|nice|perfect|cool|"
    r"awesome|lgtm|good|job|work|well|done|works|that|it|a|lot|so|very|much|all|1)\b)++",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Known:
    """What a command's first argument can name."""

    projects: Collection[str] = ()
    # The channel's project.
    bound: str = ""
    # The live ones.
    sessions: Mapping[str, Session] = field(default_factory=dict)
    asks: Collection[str] = ()
    people: Collection[str] = ()
    regisseur: bool = False


class Unsure(UsageError):
    """It reads as well as a command on that session as it does as a task."""

    def __init__(self, verb: str, session: Session) -> None:
        super().__init__(_EITHER)
        self.verb, self.session = verb, session


def parse_mention(text: str, known: Known) -> Request | None:
    """The command that a message outside a session's thread is. None for a task.

    A command with a mistake in it raises `UsageError`.
    """
    word, rest = first_word(text)
    name = "help" if word.lower().lstrip("-—–") == "help" else word.lower()
    meant = MEANT.get(name) or next((verb for verb in VERBS if is_typo(name, verb)), name)
    if not (verb := VERBS.get(meant)):
        return None
    if rest.strip() and meant == name and (session := _titled(verb, rest, known)):
        if verb.role != "viewer":
            raise Unsure(name, session)
        return Request(name, session.id)
    # In "run api tests", the verb is the task's own.
    if bare(rest) and (MEANT.get(name) == "spawn" or not _is_meant(verb, rest, known)):
        return None
    if meant in ("send", "btw") and _names_only_a_group(rest, known):
        raise UsageError(f'{_EITHER} To name a session, quote words of its title: {meant} "login bug" TEXT')
    try:
        return parse_command(text, known.bound, known.projects)
    except Surplus:
        return None


def _names_only_a_group(rest: str, known: Known) -> bool:
    """Whether a project or workstream comes before free text, as in "send api errors to Sentry"."""
    word, tail = first_word(rest)
    groups = {name for one in known.sessions.values() for name in (one.vigne, one.parcelle)}
    return bool(tail.strip()) and word in groups and not _QUOTED.match(rest)


def parse_reply(
    text: str, session: str, *, mentioned: bool = False, known: Known | None = None
) -> Request | None:
    """Read a reply in a session's thread. None if it is for people only.

    A message with `stop` among its values is to be sent after an interrupt.
    """
    if prefix := _PREFIX.match(text):
        return None if is_aside(text) else Request("btw", session, text=text[prefix.end() :].lstrip())
    if bare(text).strip("_…;").lower() == "stop":
        return Request("interrupt", session)
    if (stop := _STOP.match(text)) and (then := text[stop.end() :]):
        if bare(then).lower() in ("please", "stop"):
            return Request("interrupt", session)
        return Request("send", session, text=then, stop=True)
    # Slack has no slash commands in threads.
    command = mentioned and _command_in_thread(text, session, known or Known())
    return command or Request("send", session, text=text)


def is_aside(text: str) -> bool:
    prefix = _PREFIX.match(text)
    return bool(prefix and prefix[1].lower() == "aside")


def is_courtesy(text: str) -> bool:
    """Whether it only greets or thanks, and so is no task."""
    return bool(_COURTESY.fullmatch(text))


def only_points(text: str) -> bool:
    """Whether a mention has no words of its own, and so means the messages above it."""
    return not text.strip(" \n^?↑⬆👆☝\ufe0f")


def task_in(text: str) -> str:
    """The task in words that turned out to be no command, such as `spawn fix this`."""
    word, rest = first_word(text)
    return rest if word.lower() == "spawn" and not _has_prose(_words(rest)[:1]) else text


def mistaken_task(text: str, known: Known, *, mention: bool = False) -> str:
    """The task that a refused command may have been meant as. Empty if it was surely meant as a command.

    A `mention` that reads as a task was taken for one, and was refused for another reason.
    """
    word, rest = first_word(text)
    try:
        return "" if parse_mention(text, known) or mention else task_in(text)
    except Unsure:
        return text
    except UsageError:
        plain = bool(rest.strip()) and word.lower() != "spawn" and "--" not in rest
        return text if plain or word.lower() not in VERBS else ""


def _command_in_thread(text: str, session: str, known: Known) -> Request | None:
    """The thread's session is implied, unless the message names another."""
    word, rest = first_word(text)
    if not (verb := VERBS.get(word.lower())) or verb.name == "ask":
        return None
    words = _words(rest)
    if not _takes_session(verb):
        sure = _is_meant(verb, rest, known) if words else not verb.required
    elif words and looks_like_id(words[0]) and sessions_matching(words[0], known.sessions):
        sure = _is_meant(verb, rest, known)
    else:
        sure = verb.name != "send" and (len(verb.positional) > 1 or not words) and _is_tail(verb, rest)
        text = f"{verb.name} {session} {rest}"
    try:
        return parse_command(text, known.bound, known.projects) if sure else None
    except Surplus:
        return None


def _is_meant(verb: Verb, rest: str, known: Known) -> bool:
    """Whether the words after the verb are its arguments, and not the rest of a sentence."""
    words = _words(rest)
    first = words[0] if words else ""
    if starts_with_option(rest):
        return bool(verb.options)
    if not verb.positional:
        return False
    if verb.name in _ACTIONS or verb.positional[0].choices:
        return first in _ACTIONS.get(verb.name, verb.positional[0].choices) and not _has_prose(words[1:3])
    match verb.name, verb.positional[0].name:
        case "ask", _:
            return known.regisseur and first not in _ASKED
        case "help", _:
            return first in (*VERBS, *TOPICS, *MEANT)
        case "cost", _:
            return all(_COST_WORDS.fullmatch(word) or word[0] in "-—–" for word in words)
        case "audit", _:
            terms = {"refused", "verify", *VERBS, *map(str.lower, known.people)}
            return "=" in first or all(word in terms or looks_like_id(word) for word in words)
        case "claim", _:
            return bool(_CLAIM_CODE.match(rest)) and not _has_prose(words[:3])
        case "spawn", _:
            unnamed = bool(known.bound) and not _has_prose([first])
            return unnamed or is_issue_address(first) or _is_project(first, known, slips=True)
        case "review", _:
            return (
                _is_project(first, known, slips=False)
                and len(words) > 1
                and words[1].lstrip("!#").isdecimal()
            )
        case "remember", _:
            about_it = not _VERBS_OF_A_SUBJECT.isdisjoint(words[1:2]) and not rest.split()[0].endswith(":")
            return _is_project(first, known, slips=False) and not about_it
        case "forget", _:
            # Words of a lesson would make a command of "forget api versioning".
            named = words[1:] if _is_project(first, known, slips=False) else words
            return len(named) == 1 and bool(LESSON_ID.fullmatch(named[0]))
        case "watch", _ if _has_prose(words[1:2]):
            return False
        case _, "project":
            return first == "off" or _is_project(first, known, slips=len(words) == 1)
        case _, "ask":
            live = len(first) > 1 and first not in _PROSE and any(first in id for id in known.asks)
            return live or bool(re.fullmatch(r"[0-9a-f]{8}", first)) or looks_like_id(first)
        case _, "session":
            return _names_session(verb, rest, known)
    return False


def _is_project(word: str, known: Known, *, slips: bool) -> bool:
    named = word in map(str.lower, known.projects)
    return named or (slips and word not in _PROSE and bool(near_miss(word, known.projects)))


def _names_session(verb: Verb, rest: str, known: Known) -> bool:
    """A session is named by its id, by its project or workstream, or by words of its title in quotes."""
    word, tail = first_word(rest)
    if quoted := _QUOTED.match(rest):
        word, tail = bare(quoted[0]), rest[quoted.end() :]
    if looks_like_id(word):
        return True
    parts = {part for one in known.sessions.values() for part in (one.id, one.vigne, one.parcelle)}
    in_id = len(word) > 3 and any(
        word in id.rpartition("-")[2] or (word in id and "-" in word) for id in known.sessions
    )
    named = word in parts or in_id or bool(quoted and sessions_matching(word, known.sessions))
    if not tail.strip():
        return named or word in known.projects
    return named and len(verb.positional) > 1 and (verb.name in ("send", "btw") or _is_tail(verb, tail))


def _is_tail(verb: Verb, tail: str) -> bool:
    """Whether the words can follow the session: an agent with any text, or else one word or a quotation."""
    words = _words(tail)
    if verb.name == "handoff":
        return not _has_prose(words[:1]) and words[1:2] not in (["is"], ["are"], ["does"], ["should"])
    return bool(_QUOTED.fullmatch(tail.rstrip())) or (len(words) < 2 and not _has_prose(words))


def _titled(verb: Verb, rest: str, known: Known) -> Session | None:
    """The one live session whose title has all the words, if the verb needs no more than a session."""
    if verb.required != ["SESSION"] or _has_prose(_words(rest)[:1]) or _names_session(verb, rest, known):
        return None
    found = sessions_matching(bare(rest), known.sessions)
    return known.sessions[found[0]] if len(found) == 1 else None


def _takes_session(verb: Verb) -> bool:
    return verb.required[:1] == ["SESSION"]


def _words(text: str) -> list[str]:
    return [word for each in text.split(maxsplit=20)[:20] if (word := bare(each).lower().replace("’", "'"))]


def _has_prose(words: Collection[str]) -> bool:
    return not _PROSE.isdisjoint(words)
