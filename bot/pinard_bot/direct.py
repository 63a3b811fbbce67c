"""A direct message is a command if it reads as one, and otherwise words for the régisseur."""

from pinard_bot.grammar import bare
from pinard_bot.vocabulary import MEANT, TOPICS, VERBS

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
