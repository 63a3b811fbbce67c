"""What people type and click, as requests. Words are forgiven what chat clients do; text is left as typed."""

import re
from collections.abc import Collection

from pinard_bot.model.vocabulary import MEANT, VERBS, usage
from pinard_core import verbs
from pinard_core.client.request import Request, takes, takes_the_rest
from pinard_core.config.cron import QUOTES
from pinard_core.model.errors import UsageError
from pinard_core.model.names import near_miss, pick
from pinard_core.model.text import clip
from pinard_core.verbs import Parameter, Verb

# Only a button says this: pass a side question's answer on to the agent.
PASS_ON = "pass"
# At the end of a button's action: the person was asked whether they are sure.
CONFIRMED = "!"
# The buttons of the cards that `pinard doctor --live` posts.
SAMPLE = "sample"
PERSON_ACTIONS = {"add": "add", "change": "change", "set": "change", "remove": "remove", "delete": "remove"}

# It says that the word is a project even in a bound channel, and never the task's start.
AS_PROJECT = "--project="
_BUTTONS_ONLY = [name for name, verb in verbs.VERBS.items() if not verb.on]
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
_END_OF_OPTIONS = re.compile(r"\s*(?:--|—)(?:\s*\n|\s+)")
_NAME = r"#?\w[\w+-]*(?:[./:@][\w+-]+)*(?:\[\w+\])?"
# Quotes must come in a pair: a lone one closes a quoted task, which the option is part of.
_TRAILING_OPTION = re.compile(
    rf"(?<!\S){_FLAG}(?:(?:=|\s+)([{_WRAPPING}])?(?P<value>{_NAME}(?:, *{_NAME})*)(?(2)[{_WRAPPING}]))?\s*\Z"
)
# The end of a text is enough to find an option in, however long the text is.
_OPTION_CHARACTERS = 2000
_ADDRESS = re.compile(r"<?https?://", re.IGNORECASE)
_ISSUE_ADDRESS = re.compile(
    r"<?https?://\S+/(?:(?:issues|work_items|merge_requests|pulls?)/|issue/\w+-)\d", re.IGNORECASE
)


def bare(word: str) -> str:
    """Without the quotes and punctuation around it."""
    return word.strip().strip(_WRAPPING)


def is_about_people(text: str) -> bool:
    """Whether a mention in the text must keep its id, as `<@ID>` or `<@ID|name>`."""
    verb, rest = _take(text)
    verb = verb.lower()
    return verb == "assign" or (verb == "person" and _take(rest)[0].lower() in PERSON_ACTIONS)


def parse_command(text: str, bound: str = "", vignes: Collection[str] = ()) -> Request:
    """Read what followed `/pinard`. Unless all of it is one command, raise `UsageError`.

    `bound` is the channel's default among the `vignes`. `spawn` alone has no target, and asks for the form.
    """
    word, text = _take(text)
    verb = VERBS[_verb(word.strip("_"))]
    if verb.name == "spawn" and not text.strip():
        return Request("spawn")
    typed: dict[str, list[str]] = {}
    text = _leading_options(verb, text, typed)
    for argument in verb.positional:
        if not takes(argument, typed):
            continue
        if argument.kind == "text" and verb.options and (mark := _END_OF_OPTIONS.match(text)):
            value, text = text[mark.end() :], ""
        elif argument.kind == "text":
            value, text = _trailing_options(verb, text, typed), ""
        elif (verb.name, argument.name) == ("spawn", "project"):
            value, text = _project(text, bound, vignes)
        elif takes_the_rest(verb, argument):
            value, text = bare(text), ""
        else:
            # Words of a title go in quotes.
            value, text = _take(text, "text" if argument.name == "session" else argument.kind)
        if argument.kind != "text" and _LEADING_OPTION.match(value):
            raise UsageError(f"There is no option '{clip(value.split()[0], 40)}'. Type: {usage(verb.name)}")
        typed[argument.key] = [value]
        text = _leading_options(verb, text, typed)
    return Request.read(verb, typed, text)


def parse_task(text: str) -> Request:
    """Read a task that has no verb and no project. The options of `spawn` may begin or end it."""
    typed: dict[str, list[str]] = {}
    # A task may begin with another program's option.
    if (flag := _LEADING_OPTION.match(text)) and flag["name"].lower() in _options(VERBS["spawn"]):
        text = _leading_options(VERBS["spawn"], text, typed)
    task = _trailing_options(VERBS["spawn"], text, typed)
    options = Request.read(VERBS["spawn"]._replace(parameters=tuple(VERBS["spawn"].options)), typed)
    return Request("spawn", **options.values | {"task": task})


def parse_action(action: str, text: str = "") -> Request:
    """Read a button's `verb:target` or `verb:target:option`."""
    verb, _, rest = action.removesuffix(CONFIRMED).partition(":")
    target, _, option = rest.partition(":")
    if verb == SAMPLE:
        raise UsageError("That card is a sample from `pinard doctor --live`. Its buttons do nothing.")
    if not target or verb not in (*VERBS, *_BUTTONS_ONLY):
        raise UsageError("This version of Pinard does not know that button.")
    if verb == "schedule":
        return Request.read(VERBS[verb], {"action": [option], "name": [target]})
    if verb == "spawn":
        return Request(verb, option, offer=target)
    return Request(verb, target, option, text=text)


def is_typo(word: str, name: str) -> bool:
    """Whether the word is the name with two letters swapped or, in a long name, with one left out."""
    swapped = (name[:i] + name[i + 1] + name[i] + name[i + 2 :] for i in range(len(name) - 1))
    shortened = (name[:i] + name[i + 1 :] for i in range(1, len(name) - 1) if len(name) > 4)
    return word != name and word in (*swapped, *shortened)


def first_word(text: str) -> tuple[str, str]:
    """The first word without its quotes and punctuation, and the text after it."""
    word, rest = _take(text)
    return word.strip("_"), rest


def starts_with_option(text: str) -> bool:
    return bool(_LEADING_OPTION.match(text))


def is_issue_address(word: str) -> bool:
    return bool(_ISSUE_ADDRESS.match(word))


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
    if bound and word not in vignes and (name := {v.lower(): v for v in vignes}.get(word.lower())):
        # "API docs are missing" needs its first word, and "API: fix it" does not.
        return name, rest if text.split()[0].endswith(":") else text
    if not (bound and text.strip()) or word in vignes or _ISSUE_ADDRESS.match(word):
        # Discord's users put brackets around an address, to keep it from unfolding.
        return (word.strip("<>") if _ADDRESS.match(word) else word or bound), rest
    if meant := near_miss(word, vignes):
        raise UsageError(
            f"There is no project '{clip(word, 40)}'. Did you mean '{meant}'? "
            f"If the task starts with that word, name the project before it: spawn {bound} {clip(word, 40)} …"
        )
    return bound, text


def _options(verb: Verb) -> dict[str, Parameter]:
    """By name, with those that stand in for an argument on the command line."""
    aliases = {each.alias[2:]: each for each in verb.parameters if each.alias.startswith("--")}
    return aliases | {option.name: option for option in verb.options}


def _unknown_option(verb: Verb, name: str) -> UsageError:
    names = _options(verb)
    meant = near_miss(name, names)
    hint = f"Did you mean '--{meant}'?" if meant else f"Choose from: --{', --'.join(sorted(names))}."
    text = " If it is part of the text, put -- before the text." if _has_text(verb) else ""
    return UsageError(f"There is no option '--{clip(name, 40)}'. {hint}{text}")


def _has_text(verb: Verb) -> bool:
    return any(each.kind == "text" for each in verb.positional)


def _leading_options(verb: Verb, text: str, typed: dict[str, list[str]]) -> str:
    """The text after the options at its start, which are added to `typed`."""
    options = _options(verb)
    for _ in range(_MOST_OPTIONS if options else 0):
        if not (flag := _LEADING_OPTION.match(text)):
            break
        if (name := flag["name"].lower()) not in options:
            raise _unknown_option(verb, flag["name"])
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
        if not flag:
            break
        option = options.get(name := flag["name"].lower())
        # A task may end with another program's option, so only a slip for one of ours is refused.
        if not option and flag["value"] and any(is_typo(name, known) for known in options):
            raise _unknown_option(verb, flag["name"])
        if not option or not _fits(option, flag["value"]):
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
