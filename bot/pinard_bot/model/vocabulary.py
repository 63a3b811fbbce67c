"""The verbs of chat: what each takes and means, who may say it, and where the help lists it."""

from dataclasses import dataclass

from pinard_core.model.roles import Role


@dataclass(frozen=True)
class Verb:
    # Capitals name the arguments. Brackets mark an optional one.
    arguments: str
    # One short line.
    meaning: str
    role: Role = Role.OPERATOR
    # What `help VERB` adds.
    more: str = ""
    # Ends the sentence "To …, you need a role", where the verb's name would not.
    deed: str = ""

    @property
    def required(self) -> list[str]:
        return [word for word in self.arguments.split() if not word.startswith("[")]


# The help gives these with their meanings, and the rest by name.
EVERYDAY = {
    "spawn": Verb(
        "PROJECT TASK",
        "Start an agent.",
        more="The task may be an issue, or several: #12 #13, ENG-12, or an address. "
        "Add --agent, --model or --parcelle, each with a name, or --after SESSION to wait for its merge. "
        "A bound channel needs no project.",
    ),
    "status": Verb("", "List the sessions.", Role.VIEWER),
    "next": Verb("", "Show the decision of yours that unblocks most work.", Role.VIEWER),
    "why": Verb("SESSION", "Say what it is waiting for, and what would move it.", Role.VIEWER),
    "send": Verb("SESSION TEXT", "Give it more work, after its current turn."),
    "kill": Verb("SESSION", "End it. Its work is saved."),
}
TOPICS = {
    "steer": {
        "btw": Verb(
            "SESSION QUESTION", "Ask a side question without disturbing it.", deed="ask a side question"
        ),
        "interrupt": Verb("SESSION", "Stop its current turn."),
        "restore": Verb("SESSION", "Bring back an ended session, with its work."),
        "ask": Verb("TEXT", "Give the régisseur a goal or a question.", deed="talk to the régisseur"),
        "freeze": Verb("[PROJECT]", "Interrupt every turn, and hold all work."),
        "thaw": Verb("[PROJECT]", "Let the work go on."),
    },
    "changes": {
        "diff": Verb("SESSION [DETAILS]", "Show its work so far, or one file's.", Role.VIEWER),
        "commit": Verb("SESSION", "Commit what it left uncommitted."),
        "undo": Verb("SESSION", "Put its workspace back by a turn."),
        "redo": Verb("SESSION", "Take back the last undo."),
        "revert": Verb("SESSION", "Open a merge request that takes its merge back."),
        "handoff": Verb(
            "SESSION AGENT [TEXT]",
            "Have another agent go on with it.",
            more="Add --model NAME for its model.",
            deed="hand a session to another agent",
        ),
    },
    "decisions": {
        "asks": Verb("", "Show what is waiting for a person.", Role.VIEWER),
        # Each option has a role of its own, which the daemon checks.
        "decide": Verb("ASK OPTION [TEXT]", "Answer an ask, as its buttons do.", Role.VIEWER),
        "snooze": Verb("ASK [DETAILS]", "Put an ask off, for an hour or the time that you give."),
        "assign": Verb("ASK WHO", "Hand an ask to someone."),
        "merges": Verb("", "Approve several green merge requests together.", Role.VIEWER),
        "grants": Verb(
            "[DETAILS]", "List what is always allowed.", Role.VIEWER, "`grants revoke ID` ends one."
        ),
    },
    "reports": {
        "digest": Verb("", "Say what merged, what waits, what failed and what it cost.", Role.VIEWER),
        "cost": Verb("[DETAILS]", "Show tokens and cost, by session, project, person or day.", Role.VIEWER),
        "audit": Verb(
            "[DETAILS]",
            "Show who did what, where and when.",
            Role.VIEWER,
            "Narrow it with any words, `refused`, or who=, action=, target=, surface=, since=, until= and "
            "limit=, as in `audit who=sam since=2d`. `audit verify` checks that the log is whole.",
        ),
        "dashboard": Verb("", "Get a private link to the dashboard.", Role.VIEWER),
    },
    "manage": {
        "schedules": Verb(
            "", "List the schedules, and their next runs.", Role.VIEWER, deed="list the schedules"
        ),
        "schedule": Verb(
            "ACTION NAME [DETAILS]",
            "Add, pause, resume, run or remove a schedule.",
            Role.ADMIN,
            'To add one: `schedule add NAME PROJECT "0 9 * * 1-5" PROMPT`.',
            "change or run a schedule",
        ),
        "parcelles": Verb("", "List the streams of work.", Role.VIEWER),
        "parcelle": Verb(
            "ACTION NAME [DETAILS]", "Create, target, bind, unbind, deliver, archive or reopen a stream."
        ),
        "people": Verb("", "List the people, and their roles.", Role.VIEWER, deed="list the people"),
        "person": Verb(
            "ACTION WHO [DETAILS]",
            "Add, change or remove someone.",
            Role.ADMIN,
            "As in `person add @sam operator`, or `person change sam approver`.",
            "add, change or remove people",
        ),
        "bind": Verb(
            "PROJECT",
            "Make it this channel's default for spawn.",
            Role.ADMIN,
            "`bind off` undoes that.",
            "bind a channel",
        ),
        # The code stands in for a role, so strangers may say this too.
        "claim": Verb(
            "CODE [WHO]", "Become an admin, with the code that `pinard setup` printed.", Role.VIEWER
        ),
    },
}
VERBS = {
    **EVERYDAY,
    **{name: verb for verbs in TOPICS.values() for name, verb in verbs.items()},
    "help": Verb("[VERB]", "List the commands, or say more of one.", Role.VIEWER),
}
# Words that mean a verb, and look nothing like it.
MEANT = {"stop": "interrupt", "start": "spawn", "run": "spawn", "list": "status", "ls": "status"}


def usage(verb: str) -> str:
    return f"{verb} {VERBS[verb].arguments}".strip()
