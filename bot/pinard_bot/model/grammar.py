"""What people type and click, as requests. Words are forgiven what chat clients do; text is left as typed."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from pinard_bot.model.vocabulary import MEANT, TOPICS, VERBS, usage
from pinard_core.model.errors import UsageError
from pinard_core.model.names import near_miss, nearest, pick
from pinard_core.model.roles import Role
from pinard_core.model.text import clip

# Only a button says this: pass a side question's answer on to the agent.
PASS_ON = "pass"
PERSON_ACTIONS = {"add": "add", "change": "change", "set": "change", "remove": "remove", "delete": "remove"}

# Right after `spawn`, it says that the word is a project even in a bound channel, and never the task's start.
AS_PROJECT = "--project="
_FLAGS = ("agent", "model", "parcelle", "after")
_MOST_TRAILING_FLAGS = 50
_INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff"
_WRAPPING = "\"'`*“”„‘’«»,:.!?" + _INVISIBLE
# After a word go spaces or whole blank lines, so that pasted code keeps its first indent.
_WORD = re.compile(rf"[\s{_INVISIBLE}]*(\S*)(?:\s*\n|\s*)")
_FLAG = re.compile(r"(?:--|[—–]-?)([A-Za-z]+)(?:=(.*))?")
_FLAG_VALUE = re.compile(r"[\w-]+(?:[./:@][\w-]+)*(?:\[\w+\])?")
_SESSION_LIST = re.compile(r"[\w-]+(?:,[\w-]+)*")
# People put a space after each comma of a list.
_SPACED_LIST = re.compile(r"(?:--|[—–]-?)after[= ] *(?:[\w-]+, *)+[\w-]+$", re.IGNORECASE)
_ADDRESS = re.compile(r"<?https?://", re.IGNORECASE)
_ISSUE_ADDRESS = re.compile(r"<?https?://\S+/(?:(?:issues|work_items)/|issue/\w+-)\d", re.IGNORECASE)
_PREFIX = re.compile(
    rf"[\s{_INVISIBLE}]*[*_`]?(btw|aside(?!\s+from\b))[*_`]?(?:[,:.…]+[*_`]?|(?=\s|$))", re.IGNORECASE
)


@dataclass(frozen=True)
class Request:
    verb: str
    # A project, a session, an ask or a schedule.
    target: str = ""
    option: str = ""
    text: str = ""
    agent: str = ""
    model: str = ""
    parcelle: str = ""
    after: tuple[str, ...] = ()

    @property
    def role(self) -> Role:
        return VERBS[self.verb].role if self.verb in VERBS else Role.OPERATOR

    @property
    def deed(self) -> str:
        """Ends the sentence "To …, you need a role"."""
        return (VERBS[self.verb].deed or self.verb) if self.verb in VERBS else "pass an answer on"


def bare(word: str) -> str:
    """Without the quotes and punctuation around it."""
    return word.strip().strip(_WRAPPING)


def is_about_people(text: str) -> bool:
    """Whether a mention in the text must keep its id, as `<@ID>` or `<@ID|name>`."""
    verb, rest = _take(text)
    verb = verb.lower()
    return verb == "assign" or (verb == "person" and _take(rest)[0].lower() in PERSON_ACTIONS)


def parse_command(text: str, bound: str = "", vignes: Collection[str] = ()) -> Request:
    """What followed `/pinard` or a mention. `spawn` alone has no target, and asks for the form.

    `bound` is the channel's default among the `vignes`.
    """
    word, rest = _take(text)
    verb = _verb(word.strip("_"))
    if verb == "spawn":
        return _spawn(rest, bound, vignes)
    if verb == "handoff":
        return _handoff(rest)
    request = Request(verb)
    for argument in VERBS[verb].arguments.split():
        if argument.strip("[]") in ("SESSION", "ASK", "NAME", "PROJECT", "VERB"):
            word, rest = _take(rest)
            request = replace(request, target=word)
        elif argument in ("WHO", "CODE"):
            # Either may hold a space, so it is read along with what follows.
            word, request, rest = rest.strip(), replace(request, text=rest), ""
            if word:
                break
        elif argument in ("OPTION", "ACTION"):
            word, rest = _take(rest)
            request = replace(request, option=word)
        else:
            word, request, rest = rest.strip(), replace(request, text=rest), ""
        if not word and not argument.startswith("["):
            what = "person" if argument == "WHO" else argument.lower()
            raise UsageError(f"The {what} is missing. Type: {usage(verb)}")
    if rest.strip() and verb != "help":
        raise UsageError(f"I did not expect '{clip(rest.strip(), 40)}'. Type: {usage(verb)}")
    return request


def parse_reply(text: str, session: str, *, mentioned: bool = False) -> Request | None:
    """A reply in a session's thread. None if it is for people only."""
    if prefix := _PREFIX.match(text):
        question = text[prefix.end() :].lstrip()
        return Request("btw", session, text=question) if prefix[1].lower() == "btw" else None
    alone = text.strip().strip(_WRAPPING + "_").lower()
    if alone == "stop":
        return Request("interrupt", session)
    # Slack has no slash commands in threads. Only a lone verb counts: "kill the old tests" is work.
    if mentioned and (verb := VERBS.get(alone)) and verb.required in ([], ["SESSION"]):
        return Request(alone, "" if verb.arguments.startswith("[") else session)
    return Request("send", session, text=text)


def parse_action(action: str, text: str = "") -> Request:
    """A button's `verb:target` or `verb:target:option`."""
    verb, _, rest = action.partition(":")
    target, _, option = rest.partition(":")
    if not target or verb not in (*VERBS, PASS_ON):
        raise UsageError("This version of Pinard does not know that button.")
    return Request(verb, target, option, text)


def _split(text: str) -> tuple[str, str]:
    found = _WORD.match(text)
    assert found
    return found[1], text[found.end() :]


def _take(text: str) -> tuple[str, str]:
    word, rest = _split(text)
    return word.strip(_WRAPPING), rest


def _verb(word: str) -> str:
    if word.lower().lstrip("-—–") in ("", "help"):
        return "help"
    if meant := MEANT.get(word.lower()):
        raise UsageError(f"There is no command '{word}'. Did you mean '{meant}'?")
    return pick("command", word, VERBS)


def _spawn(text: str, bound: str, vignes: Collection[str]) -> Request:
    if text.startswith(AS_PROJECT):
        text, bound = text.removeprefix(AS_PROJECT), ""
    before, text = _leading_flags(text)
    vigne, rest = _take(text)
    vigne, text = (bound, text) if bound and _is_task(text, bound, vignes) else (vigne, rest)
    between, text = _leading_flags(text)
    behind, task = _trailing_flags(text)
    given = [*before, *between, *behind]
    flags = dict(given)
    if not vigne and (flags or task):
        raise UsageError(f"The project is missing. Type: {usage('spawn')}")
    if _ADDRESS.match(vigne):
        # Discord's users put brackets around an address, to keep it from unfolding.
        vigne = vigne.strip("<>")
    elif vigne and not task.strip():
        raise UsageError(f"The task is missing. Type: {usage('spawn')}")
    named = (bare(part) for name, value in given if name == "after" for part in value.split(","))
    return Request(
        "spawn",
        vigne,
        text=task,
        agent=flags.get("agent", ""),
        model=flags.get("model", ""),
        parcelle=flags.get("parcelle", ""),
        after=tuple(dict.fromkeys(filter(None, named))),
    )


def _handoff(text: str) -> Request:
    before, text = _leading_flags(text)
    session, text = _take(text)
    agent, text = _take(text)
    between, text = _leading_flags(text)
    behind, text = _trailing_flags(text)
    flags = dict([*before, *between, *behind])
    if not agent or _FLAG.fullmatch(agent) or flags.keys() - {"model"}:
        raise UsageError(f"Name the session, then the agent. Type: {usage('handoff')}")
    return Request("handoff", session, text=text, agent=agent, model=flags.get("model", ""))


def _is_task(text: str, bound: str, vignes: Collection[str]) -> bool:
    """Whether the text starts with the task itself, and not with a project or an issue's address."""
    word = _take(text)[0]
    if not text.strip() or word.lower() in map(str.lower, vignes) or _ISSUE_ADDRESS.match(word):
        return False
    if meant := near_miss(word, vignes):
        raise UsageError(
            f"There is no project '{clip(word, 40)}'. Did you mean '{meant}'? "
            f"If the task starts with that word, name the project before it: spawn {bound} {clip(word, 40)} …"
        )
    return True


def _leading_flags(text: str) -> tuple[list[tuple[str, str]], str]:
    flags: list[tuple[str, str]] = []
    while True:
        word, rest = _split(text)
        if not (flag := _FLAG.fullmatch(word)) or not (name := nearest(flag[1], _FLAGS)):
            return flags, text
        if name != flag[1].lower():
            # A task may start with another program's option, so only a slip of a letter or two is refused.
            if len(set(name) ^ set(flag[1].lower())) > 1:
                return flags, text
            raise UsageError(f"There is no option '--{flag[1]}'. Did you mean '--{name}'?")
        value, text = (flag[2], rest) if flag[2] else _split(rest)
        while name == "after" and value.endswith(",") and text:
            more, text = _split(text)
            value += more
        if not bare(value):
            raise UsageError(f"--{name} needs a name after it.")
        flags.append((name, bare(value)))


def _trailing_flags(text: str) -> tuple[list[tuple[str, str]], str]:
    flags: list[tuple[str, str]] = []
    for _ in range(_MOST_TRAILING_FLAGS):
        if listed := _SPACED_LIST.search(text.rstrip()):
            text = text[: listed.start()] + re.sub(", +", ",", listed[0])
        for count in (1, 2):
            task, *words = text.rsplit(maxsplit=count) or [""]
            flag = _FLAG.fullmatch("=".join(words)) if len(words) == count else None
            if flag and (name := flag[1].lower()) in _FLAGS:
                shape = _SESSION_LIST if name == "after" else _FLAG_VALUE
                if shape.fullmatch(value := _value(flag)):
                    flags.insert(0, (name, value))
                    text = task
                    break
        else:
            break
    return flags, text


def _value(flag: re.Match[str]) -> str:
    # Quotes must come in a pair: a lone one closes a quoted task, which the option is part of.
    value = flag[2] or ""
    return value[1:-1] if value[:1] in _WRAPPING and value[-1:] in _WRAPPING else value


# After a verb, these begin a sentence, and name no session, project or action.
_PROSE = frozenset({
    "a", "all", "an", "any", "are", "both", "can", "could", "did", "do", "does", "each", "every",
    "everything", "for", "how", "i", "if", "is", "it", "me", "my", "of", "on", "our", "some", "that", "the",
    "them", "these", "this", "those", "to", "up", "us", "we", "what", "what's", "when", "where", "whether",
    "which", "who", "why", "your",
})  # fmt: skip


def is_command(text: str) -> bool:
    verb, *rest = (bare(word).strip("_").lower().replace("’", "'") for word in text.split()[:3] or ["help"])
    if not rest:
        # The grammar says what `stop` or `list` should have been.
        return verb in VERBS or verb in MEANT
    if verb == "help":
        return len(rest) == 1 and rest[0] in (*VERBS, *TOPICS)
    return verb == "ask" or (verb in VERBS and bool(VERBS[verb].arguments) and rest[0] not in _PROSE)
