"""What must hold of any history. It is pure, and knows nothing of Pinard but the words that people read."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from benchmarks.campaign.history import Card, History

# Mostly a spawn has no answer but its thread.
ACCEPTED = re.compile(r"^Starting |It has started|The command is saved")
_OUTCOME = re.compile(r"(Allowed|Denied|Approved|Retried|Killed) by (\w+) \(slack\)")
_PAST = {"allow": "Allowed", "deny": "Denied", "approve": "Approved", "retry": "Retried", "kill": "Killed"}
_ONCE = ("supervisor", "bus", "daemon", "bot")
_ON_EACH_MACHINE = ("tmux", "spare", "pane", "fork server")


def messages(history: History) -> Iterator[str]:
    """Every accepted task and reply reached its own agent, once and in order."""
    heard: dict[str, list[str]] = {}
    for orders in filter(None, history.conversations):
        heard.setdefault(orders[0].rpartition("-")[0], []).extend(orders)
    for spawn in history.spawns:
        accepted = spawn.threads or any(map(ACCEPTED.search, spawn.answers))
        sent = [f"{spawn.name}-0", *spawn.replies] if accepted else []
        if (got := heard.pop(spawn.name, [])) != sent:
            yield f"{spawn.name} was sent {sent}, and its agent got {got}"
    for name, got in heard.items():
        yield f"nobody started {name}, and an agent got {got}"


def posts(history: History) -> Iterator[str]:
    """Each session has one thread, and nothing was posted twice."""
    yield from (f"{spawn.name} has {spawn.threads} threads" for spawn in history.spawns if spawn.threads > 1)
    yield from (
        f"{key} was posted {count} times" for key, count in Counter(history.posts).items() if count > 1
    )


def asks(history: History) -> Iterator[str]:
    """Each was decided at most once, as someone clicked, and closed everywhere. The agent heard just that."""
    for card in history.cards:
        yield from (f"ask {card.ask} {fault}" for fault in _card_faults(card, history))
    yield from (f"ask {ask} is still open on the command line" for ask in history.open_asks)
    for deed in (deed for deed in history.deeds if deed.event in ("allowed", "refused")):
        cards = [card for card in history.cards if deed.about in card.looks[0]]
        allowed = any(past == "Allowed" for card in cards for past, _ in _OUTCOME.findall(card.looks[-1]))
        if allowed != (deed.event == "allowed"):
            yield f"the agent was {deed.event} {deed.about}, and no card says so"


def _card_faults(card: Card, history: History) -> Iterator[str]:
    clicks = [click for click in history.clicks if click.ask == card.ask]
    # A late click is told the outcome too, after other words.
    won = [
        found.groups()
        for click in clicks
        if (found := next(filter(None, map(_OUTCOME.match, click.answers)), None))
    ]
    outcomes = {*won, *(outcome for look in card.looks for outcome in _OUTCOME.findall(look))}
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
    progress,
)


def check(history: History) -> list[tuple[str, str]]:
    """Each breach, after the name of its rule."""
    return [(rule.__name__, breach) for rule in RULES for breach in rule(history)]
