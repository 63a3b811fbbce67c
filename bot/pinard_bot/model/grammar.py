"""What people type and click, as requests. Words are forgiven what chat clients do; text is left as typed."""

import re
from collections.abc import Collection

from pinard_bot.model.vocabulary import MEANT, TOPICS, VERBS, usage
from pinard_core.client.request import Request, takes
from pinard_core.config.cron import QUOTES
from pinard_core.model.errors import UsageError
from pinard_core.model.names import near_miss, nearest, pick
from pinard_core.model.text import clip
from pinard_core.verbs import Parameter, Verb

# Only a button says this: pass a side question's answer on to the agent.
PASS_ON = "pass"
PERSON_ACTIONS = {"add": "add", "change": "change", "set": "change", "remove": "remove", "delete": "remove"}

# Right after `spawn`, it says that the word is a project even in a bound channel, and never the task's start.
AS_PROJECT = "--project="
_MOST_OPTIONS = 50
_INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff"
_WRAPPING = f"{QUOTES}*,:.!?{_INVISIBLE}"
# People put a space after each comma of a list.
_LIST = r"(?:\S*,\s+)*\S*"
_SHAPES = {
    "word": r"\S*",
    "words": _LIST,
    "number": r"\S*",
    "numbers": _LIST,
    "text": r"[\"“][^\"”]*[\"”]|\S*",
    "cron": rf"(?:[{QUOTES}]+[^{QUOTES}]+[{QUOTES}]+|@\w+|(?:\S+\s+){{4}}\S+)[,:]?|",
    "switch": "",
}
# After a value go spaces or whole blank lines, so that pasted code keeps its first indent.
_VALUES = {kind: re.compile(rf"[\s{_INVISIBLE}]*({shape})(?:\s*\n|\s*)") for kind, shape in _SHAPES.items()}
_FLAG = r"(?:--|[—–]-?)(?P<name>[A-Za-z][A-Za-z-]*)"
_LEADING_OPTION = re.compile(rf"[\s{_INVISIBLE}]*{_FLAG}(?:=|(?!\S))")
_NAME = r"#?\w[\w+-]*(?:[./:@][\w+-]+)*(?:\[\w+\])?"
# Quotes must come in a pair: a lone one closes a quoted task, which the option is part of.
_TRAILING_OPTION = re.compile(
    rf"(?<!\S){_FLAG}(?:(?:=|\s+)([{_WRAPPING}])?(?P<value>{_NAME}(?:, *{_NAME})*)(?(2)[{_WRAPPING}]))?\s*\Z"
)
# The end of a text is enough to find an option in, however long the text is.
_OPTION_CHARACTERS = 2000
_ADDRESS = re.compile(r"<?https?://", re.IGNORECASE)
_ISSUE_ADDRESS = re.compile(r"<?https?://\S+/(?:(?:issues|work_items)/|issue/\w+-)\d", re.IGNORECASE)
_PREFIX = re.compile(
    rf"[\s{_INVISIBLE}]*[*_`]?(btw|aside(?!\s+from\b))[*_`]?(?:[,:.…]+[*_`]?|(?=\s|$))", re.IGNORECASE
)
# After a verb, these begin a sentence, and name no session, project or action.
_PROSE = frozenset({
    "a", "all", "an", "any", "are", "both", "can", "could", "did", "do", "does", "each", "every",
    "everything", "for", "how", "i", "if", "is", "it", "me", "my", "of", "on", "our", "some", "that", "the",
    "them", "these", "this", "those", "to", "up", "us", "we", "what", "what's", "when", "where", "whether",
    "which", "who", "why", "your",
})  # fmt: skip


def bare(word: str) -> str:
    """Without the quotes and punctuation around it."""
    return word.strip().strip(_WRAPPING)


def is_about_people(text: str) -> bool:
    """Whether a mention in the text must keep its id, as `<@ID>` or `<@ID|name>`."""
    verb, rest = _take(text)
    verb = verb.lower()
    return verb == "assign" or (verb == "person" and _take(rest)[0].lower() in PERSON_ACTIONS)


def parse_command(text: str, bound: str = "", vignes: Collection[str] = ()) -> Request:
    """Read what followed `/pinard` or a mention. Unless all of it is one command, raise `UsageError`.

    `bound` is the channel's default among the `vignes`. `spawn` alone has no target, and asks for the form.
    """
    word, text = _take(text)
    verb = VERBS[_verb(word.strip("_"))]
    if verb.name == "spawn" and not text.strip():
        return Request("spawn")
    if verb.name == "spawn" and text.startswith(AS_PROJECT):
        text, bound = text.removeprefix(AS_PROJECT), ""
    typed: dict[str, list[str]] = {}
    text = _leading_options(verb, text, typed)
    for argument in verb.positional:
        if not takes(argument, typed):
            continue
        if argument.kind == "text":
            value, text = _trailing_options(verb, text, typed), ""
        elif (verb.name, argument.name) == ("spawn", "project"):
            value, text = _project(text, bound, vignes)
        else:
            value, text = _take(text, argument.kind)
        if argument.kind != "text" and _LEADING_OPTION.match(value):
            raise UsageError(f"There is no option '{clip(value, 40)}'. Type: {usage(verb.name)}")
        typed[argument.key] = [value]
        text = _leading_options(verb, text, typed)
    return Request.read(verb, typed, text)


def parse_reply(text: str, session: str, *, mentioned: bool = False) -> Request | None:
    """Read a reply in a session's thread. None if it is for people only."""
    if prefix := _PREFIX.match(text):
        question = text[prefix.end() :].lstrip()
        return Request("btw", session, text=question) if prefix[1].lower() == "btw" else None
    alone = text.strip().strip(_WRAPPING + "_").lower()
    if alone == "stop":
        return Request("interrupt", session)
    # Slack has no slash commands in threads. Only a lone verb counts: "kill the old tests" is work.
    if mentioned and (verb := VERBS.get(alone)) and verb.required in ([], ["SESSION"]):
        return Request(alone, session) if verb.required else Request(alone)
    return Request("send", session, text=text)


def parse_action(action: str, text: str = "") -> Request:
    """Read a button's `verb:target` or `verb:target:option`."""
    verb, _, rest = action.partition(":")
    target, _, option = rest.partition(":")
    if not target or verb not in (*VERBS, PASS_ON):
        raise UsageError("This version of Pinard does not know that button.")
    if verb == "schedule":
        return Request.read(VERBS[verb], {"action": [option], "name": [target]})
    return Request(verb, target, option, text=text)


def is_command(text: str) -> bool:
    """Whether a direct message was meant as a command, even a mistaken one, and not as a sentence."""
    verb, *rest = (bare(word).strip("_").lower().replace("’", "'") for word in text.split()[:3] or ["help"])
    if not rest:
        # The grammar says what `stop` or `list` should have been.
        return verb in VERBS or verb in MEANT
    if verb == "help":
        return len(rest) == 1 and rest[0] in (*VERBS, *TOPICS)
    if verb == "ask" or verb not in VERBS:
        return verb == "ask"
    return bool(_LEADING_OPTION.match(rest[0]) or (VERBS[verb].arguments and rest[0] not in _PROSE))


def _take(text: str, kind: str = "word") -> tuple[str, str]:
    """The first value of that kind, and the text after it."""
    found = _VALUES[kind].match(text)
    assert found
    # A cron line's stars are no emphasis.
    return found[1].strip(f"{QUOTES},:" if kind == "cron" else _WRAPPING), text[found.end() :]


def _verb(word: str) -> str:
    if word.lower().lstrip("-—–") in ("", "help"):
        return "help"
    if meant := MEANT.get(word.lower()):
        raise UsageError(f"There is no command '{word}'. Did you mean '{meant}'?")
    return pick("command", word, VERBS)


def _project(text: str, bound: str, vignes: Collection[str]) -> tuple[str, str]:
    """A spawn's project or issue's address, and the text after it. A bound channel needs neither."""
    word, rest = _take(text)
    if not (bound and text.strip()) or word.lower() in map(str.lower, vignes) or _ISSUE_ADDRESS.match(word):
        # Discord's users put brackets around an address, to keep it from unfolding.
        return (word.strip("<>") if _ADDRESS.match(word) else word or bound), rest
    if meant := near_miss(word, vignes):
        raise UsageError(
            f"There is no project '{clip(word, 40)}'. Did you mean '{meant}'? "
            f"If the task starts with that word, name the project before it: spawn {bound} {clip(word, 40)} …"
        )
    return bound, text


def _leading_options(verb: Verb, text: str, typed: dict[str, list[str]]) -> str:
    """The text after the options at its start, which are added to `typed`."""
    options = {option.name: option for option in verb.options}
    for _ in range(_MOST_OPTIONS):
        if not (flag := _LEADING_OPTION.match(text)) or not (name := nearest(flag["name"], options)):
            break
        if name != flag["name"].lower():
            # A task may start with another program's option, so only a slip of a letter or two is refused.
            if len(set(name) ^ set(flag["name"].lower())) > 1:
                break
            raise UsageError(f"There is no option '--{flag['name']}'. Did you mean '--{name}'?")
        option = options[name]
        value, text = _take(text[flag.end() :], "switch" if option.is_switch else option.kind)
        if option.is_switch and flag[0].endswith("="):
            raise UsageError(f"--{name} takes no value.")
        if not (value or option.is_switch):
            raise UsageError(f"--{name} needs a {'number' if 'number' in option.kind else 'name'} after it.")
        typed.setdefault(option.key, []).append(value or "yes")
    return text


def _trailing_options(verb: Verb, text: str, typed: dict[str, list[str]]) -> str:
    """The text before the options at its end, which are added to `typed`."""
    options, found = {option.name: option for option in verb.options}, list[tuple[str, str]]()
    while options and len(found) < _MOST_OPTIONS:
        flag = _TRAILING_OPTION.search(text, max(0, len(text) - _OPTION_CHARACTERS))
        if not flag or not (option := options.get(flag["name"].lower())) or not _fits(option, flag["value"]):
            break
        found.append((option.key, flag["value"] or "yes"))
        text = text[: flag.start()].rstrip()
    for key, value in reversed(found):
        typed.setdefault(key, []).append(value)
    return text


def _fits(option: Parameter, value: str | None) -> bool:
    """Whether it can be the option's value. If not, the two are the last words of a sentence."""
    if option.is_switch or not value:
        return option.is_switch and not value
    if "number" in option.kind:
        return bool(re.fullmatch(r"[\d#, ]+", value))
    return bool(re.fullmatch(r"[\w, -]+" if option.kind == "words" else r"[^#,]+", value))
