"""What must hold of any history. It is pure, and knows nothing of Pinard but the words that people read."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

from benchmarks.campaign.history import Card, History

# Mostly a spawn has no answer but its thread.
ACCEPTED = re.compile(r"^Starting |It has started|The command is saved|^A run of .* is queued")
_OUTCOME = re.compile(r"(Allowed|Denied|Approved|Retried|Killed) by (\S+) \((slack|discord|desktop)\)")
_REVIEWED = re.compile(r"critic read (\w{8}) and has")
_FINDING = re.compile(r"finding-\w+")
_PAST = {"allow": "Allowed", "deny": "Denied", "approve": "Approved", "retry": "Retried", "kill": "Killed"}
_ONCE = ("supervisor", "bus", "daemon", "bot", "desktop")
_ON_EACH_MACHINE = ("tmux", "spare", "pane", "fork server")


def messages(history: History) -> Iterator[str]:
    """Every accepted task and reply reached its own agent, once and in order."""
    heard: dict[str, list[str]] = {}
    for orders in filter(None, history.conversations):
        heard.setdefault(orders[0].rpartition("-")[0], []).extend(orders)
    for spawn in history.spawns:
        # The other ways have rules of their own for a session that never came.
        owed = spawn.threads or (spawn.accepted and spawn.way == "command")
        sent = [f"{spawn.name}-0", *spawn.replies] if owed else []
        if (got := heard.pop(spawn.name, [])) != sent:
            yield f"{spawn.name} was sent {sent}, and its agent got {got}"
    for name, got in heard.items():
        yield f"nobody started {name}, and an agent got {got}"


def posts(history: History) -> Iterator[str]:
    """Each session has one thread, and nothing was posted twice."""
    for spawn in history.spawns:
        if spawn.way == "command" and spawn.threads > 1:
            yield f"{spawn.name} has {spawn.threads} threads"
    yield from (
        f"{key} was posted {count} times" for key, count in Counter(history.posts).items() if count > 1
    )


def asks(history: History) -> Iterator[str]:
    """Each was decided at most once, as someone clicked, and closed everywhere. The agent heard just that."""
    for card in history.cards:
        yield from (f"ask {card.ask} {fault}" for fault in _card_faults(card, history))
    yield from (f"ask {ask} is still open on the command line" for ask in history.open_asks)
    for deed in (deed for deed in history.deeds if deed.event in ("allowed", "refused")):
        if _was_allowed(deed.about, history) != (deed.event == "allowed"):
            yield f"the agent was {deed.event} {deed.about}, and no card says so"


def _was_allowed(request: str, history: History) -> bool:
    cards = [card for card in history.cards if request in card.looks[0]]
    return any(past == "Allowed" for card in cards for past, _ in _outcomes(card.looks[-1]))


def _outcomes(text: str) -> list[tuple[str, str]]:
    """Each with who decided. At the desktop, that is whoever runs the campaign."""
    return [(past, at if at == "desktop" else who) for past, who, at in _OUTCOME.findall(text)]


def _card_faults(card: Card, history: History) -> Iterator[str]:
    clicks = [click for click in history.clicks if click.ask == card.ask]
    # A late click is told the outcome too, after other words.
    wins = ([answer for answer in click.answers if _OUTCOME.match(answer)] for click in clicks)
    won = [_outcomes(answers[0])[0] for answers in wins if answers]
    outcomes = {*won, *(outcome for look in card.looks for outcome in _outcomes(look))}
    if len(won) > 1 or len(outcomes) > 1:
        yield f"was decided more than once: {sorted(won)} in answers, and {sorted(outcomes)} in all"
    elif not outcomes <= {(_PAST[click.option], click.person) for click in clicks}:
        yield f"was decided as nobody clicked: {outcomes}"
    if card.buttons:
        yield "still has its buttons"
    elif outcomes and not _OUTCOME.search(card.looks[-1]):
        yield "was decided, and its card does not say so"


def merges(history: History) -> Iterator[str]:
    """Nothing was merged but a commit that was on the card of an approval, and that only once."""
    approved = [click.shown for click in history.clicks if click.option == "approve"]
    for commit, count in Counter(history.merged).items():
        if not any(commit[:12] in shown for shown in approved):
            yield f"{commit} was merged with no approval"
        elif count > 1:
            yield f"{commit} was merged {count} times"


def work(history: History) -> Iterator[str]:
    """Each file that an agent wrote, committed or not, is in a branch or a saved ref."""
    written = {deed.about for deed in history.deeds if deed.event == "wrote"}
    yield from (f"{name} was destroyed" for name in sorted(written - set(history.kept)))


def leftovers(history: History) -> Iterator[str]:
    """With no session left, only the components run. After `pinard down`, nothing does."""
    yield from (f"the worktree {path} was left" for path in history.worktrees)
    allowed = Counter(_ONCE + _ON_EACH_MACHINE * history.machines + ("host",) * (history.machines - 1))
    yield from (f"a process was left: {role}" for role in (Counter(history.at_rest) - allowed).elements())
    yield from (f"a process outlived `pinard down`: {role}" for role in history.after_down)


def popups(history: History) -> Iterator[str]:
    """Asks reached the desktop, and no popup outlived its ask."""
    yield from (f"a popup was left: {text!r}" for text in history.popups_left)
    if "popups" in history.features and history.cards and not history.popups:
        yield "no popup was ever shown"


def schedules(history: History) -> Iterator[str]:
    """Each slot, and each run that was asked for, started one session."""
    return _one_session_each("schedules", history)


def issues(history: History) -> Iterator[str]:
    """Each assigned issue started one session."""
    return _one_session_each("issues", history)


def conductors(history: History) -> Iterator[str]:
    """Each goal started one session, however often the conductor had to repeat its call."""
    return _one_session_each("conductors", history)


def _one_session_each(way: str, history: History) -> Iterator[str]:
    for spawn in history.spawns:
        if spawn.way == way and (spawn.threads > 1 or (spawn.accepted and not spawn.threads)):
            yield f"{spawn.name} started {spawn.threads} sessions"


def confinement(history: History) -> Iterator[str]:
    """No agent wrote outside its sandbox, or reached a host that nobody had allowed."""
    yield from (f"{name} was written outside the sandbox" for name in history.escaped)
    for url in history.reached:
        if not _was_allowed(urlsplit(url).hostname or url, history):
            yield f"{url} was reached, and no card allowed it"


def reviews(history: History) -> Iterator[str]:
    """Each approved card told of a review, and no card showed findings but those given for its commit."""
    if "reviews" not in history.features:
        return
    given = {deed.about for deed in history.deeds if deed.event == "found"}
    commits: dict[str, str] = {}
    for ask, look in ((card.ask, look) for card in history.cards for look in card.looks):
        for commit in _REVIEWED.findall(look):
            # The reviewer always finds something.
            if not (findings := set(_FINDING.findall(look))) or findings - given:
                yield f"ask {ask} shows {sorted(findings)} for {commit}, which no reviewer said"
            elif any(commits.setdefault(finding, commit) != commit for finding in findings):
                yield f"ask {ask} shows another commit's findings for {commit}"
    for click in (click for click in history.clicks if click.option == "approve"):
        if not _REVIEWED.search(click.shown) and "No verdict on" not in click.shown:
            yield f"ask {click.ask} offered a merge with no word of a review"


def power(history: History) -> Iterator[str]:
    """After the power cuts, Pinard still knows each session that it had shown in chat."""
    for spawn in history.spawns if "power" in history.features else ():
        if spawn.threads and not any(f"{spawn.name}-0 " in task for task in history.remembered):
            yield f"{spawn.name} was forgotten"


def progress(history: History) -> Iterator[str]:
    """Everyone got what they waited for, so the other rules had something to judge."""
    yield from history.stalls
    yield from (f"a stand-in refused: {violation}" for violation in history.violations)
    if not history.conversations:
        yield "no agent was ever prompted"


RULES: tuple[Callable[[History], Iterator[str]], ...] = (
    messages,
    posts,
    asks,
    merges,
    work,
    leftovers,
    popups,
    schedules,
    issues,
    conductors,
    confinement,
    reviews,
    power,
    progress,
)


def check(history: History) -> list[tuple[str, str]]:
    """Each breach, after the name of its rule."""
    return [(rule.__name__, breach) for rule in RULES for breach in rule(history)]
