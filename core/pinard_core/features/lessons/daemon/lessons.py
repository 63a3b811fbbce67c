"""Serves `remember`, `lessons` and `forget`, and keeps the suggested lessons that people accept."""

import asyncio
import contextlib

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import changes_to, reconcile, together
from pinard_core.features.asks.daemon.suggestions import open_suggestion
from pinard_core.features.lessons.asks import LESSON, SuggestedLesson
from pinard_core.features.lessons.daemon import files
from pinard_core.features.lessons.model import (
    Accepted,
    Forget,
    Lesson,
    Listing,
    ListLessons,
    Remember,
    checked,
    pick_lesson,
    scope,
)
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Part
from pinard_core.model.commands import Result
from pinard_core.model.errors import ConfigError, PinardError, Refused, UsageError
from pinard_core.model.names import pick
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, without_tokens
from pinard_core.store.change import Change
from pinard_core.system.service import woken


async def _remember(daemon: Daemon, change: Change, command: Remember, actor: Actor) -> Result:
    vigne = pick("project", command.vigne, daemon.config.vignes)
    text, why = map(daemon.redact, command.text_and_why)
    lesson = checked(Lesson(vigne=vigne, text=text, why=why, by=actor.name, date=f"{change.now:%Y-%m-%d}"))
    if not files.add(daemon.vignoble, lesson):
        return Result(text=f"{vigne} has that lesson already, as {lesson.id}.")
    return Result(text=f"Kept as lesson {lesson.id}, for every new agent of {vigne}: {lesson.text}")


async def _forget(daemon: Daemon, change: Change, command: Forget, actor: Actor) -> Result:
    vignes, typed = scope(command.lesson, list(daemon.config.vignes))
    listing = _listing(daemon, vignes)
    try:
        lesson = pick_lesson(typed, listing.lessons)
    except UsageError as error:
        raise UsageError(daemon.redact("\n".join((str(error), *listing.problems)))) from None
    files.remove(daemon.vignoble, lesson)
    # Whole, so that a slip can be put right.
    said = daemon.redact(clip(lesson.text + (lesson.why and f"\nWhy: {lesson.why}"), 2000))
    return Result(text=f"Forgot lesson {lesson.id} of {lesson.vigne}: {said}")


async def _list(daemon: Daemon, query: ListLessons, actor: Actor) -> Listing:
    vignes = daemon.config.vignes
    wanted = [pick("project", query.vigne, vignes)] if query.vigne else list(vignes)
    listing, redact = await asyncio.to_thread(_listing, daemon, wanted), daemon.redact
    return listing.but(
        lessons=tuple(one.but(text=redact(one.text), why=redact(one.why)) for one in listing.lessons)
    )


def _listing(daemon: Daemon, vignes: list[str]) -> Listing:
    lessons: list[Lesson] = []
    for vigne in vignes:
        # Its problem says why.
        with contextlib.suppress(ConfigError):
            lessons += files.lessons(daemon.vignoble, vigne)
    problems = (files.problem(daemon.vignoble, vigne) for vigne in vignes)
    return Listing(lessons=tuple(lessons), problems=tuple(filter(None, problems)))


def offer(daemon: Daemon, change: Change, session: Session, text: str, why: str) -> None:
    """Ask people about a lesson that the session's agent suggests."""
    lesson = checked(Lesson(vigne=session.vigne, text=text, why=why))
    if any(kept.id == lesson.id for kept in _listing(daemon, [session.vigne]).lessons):
        raise Refused("That is a lesson already.")
    _ask(change, session, lesson)


def _ask(change: Change, session: Session, lesson: Lesson, trouble: str = "") -> None:
    public = "This session is private. Everyone who can use Pinard can read a lesson and its reason."
    parts = (
        Part(text=trouble),
        Part(text=lesson.text),
        Part(label="Why", text=lesson.why),
        Part(text=public if session.private else ""),
    )
    details = SuggestedLesson(text=lesson.text, why=lesson.why)
    open_suggestion(change, session, LESSON, f"Keep this lesson for {session.vigne}?", parts, details)


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    if decision.option == "ignore":
        return
    if decision.option == "accept" and decision.text.strip():
        raise UsageError("`accept` takes no text. To keep other words, use `edit`.")
    suggested = SuggestedLesson.of(ask)
    text = without_tokens(decision.text) if decision.option == "edit" else suggested.text
    lesson = Lesson(vigne=ask.vigne, text=text, why=suggested.why, session=ask.session)
    lesson = checked(lesson.but(by=decision.by, date=f"{decision.at:%Y-%m-%d}"))
    change.save(Accepted(id=ask.id, lesson=lesson))
    if decision.option == "edit":
        change.save(ask.but(parts=(*ask.parts, Part(label="Edited to", text=lesson.text))))


def _keep_accepted(daemon: Daemon, change: Change) -> None:
    """Write each into its file. A crash before the record is saved only finds the lesson there already."""
    for accepted in change.live(Accepted).values():
        lesson = accepted.lesson.but(text=daemon.redact(accepted.lesson.text))
        try:
            files.add(daemon.vignoble, lesson)
        except PinardError as error:
            _ask(change, change.session(lesson.session), lesson, f"It was accepted, but not kept. {error}")
        change.save(accepted.but(over=True))


async def _report_problems(daemon: Daemon) -> None:
    edited, known = changes_to(daemon), set[str]()
    while True:
        known |= daemon.config.vignes.keys()
        for vigne in sorted(known):
            if vigne in daemon.config.vignes and (problem := files.problem(daemon.vignoble, vigne)):
                daemon.alerts.note(f"lessons:{vigne}", problem)
            else:
                daemon.alerts.clear(f"lessons:{vigne}")
        await woken(edited, None)


DUTY = Duty(
    together(reconcile(_keep_accepted, lambda record: isinstance(record, Accepted)), _report_problems),
    verbs={Remember.verb: _remember, Forget.verb: _forget},
    queries={ListLessons.verb: _list},
    effects={LESSON.name: _decided},
)
