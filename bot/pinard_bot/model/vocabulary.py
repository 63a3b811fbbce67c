"""The part of the table of verbs that can be typed in chat."""

from pinard_core import verbs

VERBS = {name: verb.as_on("chat") for name, verb in verbs.VERBS.items() if "chat" in verb.on}
_BY_TOPIC = {
    topic: {verb.name: VERBS[verb.name] for verb in rows if verb.name in VERBS and verb.name != "help"}
    for topic, rows in verbs.TOPICS.items()
}
# The help gives these with their meanings, and the rest by name.
EVERYDAY = _BY_TOPIC.pop(verbs.EVERY_DAY)
TOPICS = {topic: rows for topic, rows in _BY_TOPIC.items() if rows}
# Words that mean a verb, and look nothing like it.
MEANT = {"stop": "interrupt", "start": "spawn", "run": "spawn", "list": "status", "ls": "status"}


def usage(verb: str) -> str:
    return f"{verb} {VERBS[verb].arguments}".strip()
