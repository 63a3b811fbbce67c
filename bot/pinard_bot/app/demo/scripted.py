"""The demo's agent: `python -m pinard_bot.app.demo.scripted FOLDER`. It has no model, and knows one bug.

It finds its place in the script from the files, so it carries on after a denial, an interrupt or a restart.
"""

import sys
from pathlib import Path

from pinard_bot.app.demo import sample
from pinard_bot.app.demo.acp_agent import Agent, Turn

_NOTES = "NOTES.md"
_FIRST_WORDS = "The remainder was lost, so I gave it to the first person."
_SECOND_WORDS = "That was unfair on the first person. The cents left over now go to one person each."


def play(turn: Turn) -> None:
    heard = "\n".join([*(message.text for message in turn.history), turn.prompt])
    if turn.is_fork:
        # A fork runs in an empty folder, and has only the conversation to go by.
        turn.say(_side_answer(heard))
        return
    code = (turn.cwd / sample.CODE_FILE).read_text(encoding="utf-8")
    if code == sample.BROKEN:
        _first_attempt(turn)
    elif code == sample.FIRST_ATTEMPT and sample.FAIRNESS_TEST in heard:
        _second_attempt(turn)
    elif (status := turn.run("git status --short")) and status.output:
        _commit(turn, "Finish the interrupted change", "I committed what I had left unfinished.")
    elif code == sample.FIXED and turn.history and "conflict" not in turn.prompt.lower():
        _take_note(turn)
    else:
        turn.say("I am scripted, so I cannot act on that. I only know how to mend `split` in `bill.py`.")


def _side_answer(heard: str) -> str:
    if _SECOND_WORDS in heard:
        finding = "the shares add up now, and differ by a cent at most."
    elif _FIRST_WORDS in heard:
        finding = "the shares add up now, but the first person pays every cent left over."
    else:
        finding = "`split` rounds every share down, so the cents left over are lost."
    return f"I am scripted, so whatever you ask, here is what I know: {finding}"


def _first_attempt(turn: Turn) -> None:
    ran = turn.run(f"python3 {sample.CODE_FILE} 1001 3")
    found = (
        f"Splitting 1001 cents three ways gave `{ran.output.strip()}`."
        if ran
        else "You denied the command, so I read the code instead."
    )
    words = f"{found} {_FIRST_WORDS}"
    _change(turn, sample.CODE_FILE, sample.FIRST_ATTEMPT, "Keep the remainder of a split", words)


def _second_attempt(turn: Turn) -> None:
    _change(turn, sample.CODE_FILE, sample.FIXED, "Share the remainder fairly", _SECOND_WORDS)


def _take_note(turn: Turn) -> None:
    file = turn.cwd / _NOTES
    notes = file.read_text(encoding="utf-8") if file.exists() else "# Notes from review\n"
    words = f"I am scripted, so I cannot act on that. I wrote it in `{_NOTES}`, which makes a new commit."
    _change(turn, _NOTES, f"{notes}\n{turn.prompt.strip()}\n", "Note a comment from review", words)


def _change(turn: Turn, name: str, text: str, subject: str, words: str) -> None:
    if turn.write(name, text):
        _commit(turn, subject, words)
    else:
        turn.say(f"I was not allowed to edit `{name}`. Reply, and I will ask again.")


def _commit(turn: Turn, subject: str, words: str) -> None:
    for command in ("git add --all", f"git commit -m '{subject}'"):
        ran = turn.run(command)
        if not ran or ran.status:
            turn.say(f"`{command}` {'failed' if ran else 'was denied'}. Reply, and I will try again.")
            return
    turn.say(words)


if __name__ == "__main__":
    Agent(play, name="scripted", sessions_dir=Path(sys.argv[1])).serve()
