"""Answers what the Diff tab's script asks for: lines, what is new, and what has become of commented lines."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.review.comments import WARNINGS, Comment, Fate, fate_of, request_for_changes
from pinard_bot.web.pages.review.files import lines_html
from pinard_bot.web.pages.review.shown import Shown, changes_action, proposed
from pinard_core.model.asks import Ask
from pinard_core.model.errors import PinardError, Refused, UsageError
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.diffs import (
    MOST_PART_FILES,
    MOST_PLACES,
    PART_PATCHES,
    Diff,
    DiffPart,
    DiffQuery,
    FilePath,
    ObjectId,
    Place,
)


class Lines(Record):
    want: Literal["lines"]
    paths: tuple[FilePath, ...] = Field(min_length=1, max_length=PART_PATCHES)
    start: int = Field(default=0, ge=0)
    whole: bool = False


class News(Record):
    want: Literal["news"]
    since: ObjectId = Field(min_length=1)


class Comments(Record):
    # `fates` is for showing them, and `message` for sending them.
    want: Literal["fates", "message"]
    comments: tuple[Comment, ...] = Field(max_length=MOST_PLACES)
    overall: str = ""


_QUESTION: TypeAdapter[Lines | News | Comments] = TypeAdapter(
    Annotated[Lines | News | Comments, Field(discriminator="want")]
)


async def query_diff(page: Page, session: str, part: DiffPart) -> Diff:
    visit = page.visit
    if visit.actor.role is None:
        raise Refused("You are signed out. Get a new link, and try again.")
    return await visit.bus.query(
        visit.principal, DiffQuery(speaker=visit.speaker, session=session, part=part), Diff
    )


class Answers:
    def __init__(self, page: Page, shown: Shown, diff: Diff) -> None:
        self._page, self._shown = page, shown
        self._on_screen = shown.part.but(base=diff.base, head=diff.head)

    async def answer(self, asked: object, session: Session) -> dict[str, object]:
        try:
            match question := _QUESTION.validate_python(asked):
                case Lines():
                    return await self._lines(question)
                case News():
                    return await self._news(question)
                case Comments(want="fates"):
                    return await self._fates(question.comments, session)
                case _:
                    return await self._message(question, session)
        except ValidationError:
            return {"error": "Pinard could not read what this page asked for. Reload it."}
        except PinardError as error:
            return {"error": str(error)}

    async def _query(self, part: DiffPart) -> Diff:
        return await query_diff(self._page, self._shown.session, part)

    async def _lines(self, wanted: Lines) -> dict[str, object]:
        part = self._on_screen.but(paths=wanted.paths, start=wanted.start, whole_file=wanted.whole)
        patches, steers = (await self._query(part)).patches, self._page.steers
        return {
            "parts": await asyncio.to_thread(
                lambda: [str(lines_html(p, commentable=steers)) for p in patches]
            )
        }

    async def _news(self, wanted: News) -> dict[str, object]:
        since = self._shown._replace(since=wanted.since)
        diff = await self._query(since.part.but(most_files=MOST_PART_FILES))
        return {
            "address": since.address,
            "count": diff.file_count,
            "paths": [file.path for file in diff.files],
        }

    async def _fates(self, comments: Sequence[Comment], session: Session) -> dict[str, object]:
        """Where each comment stands on this page, and whether its line has changed in the newest work."""
        here, newest = await self._follow(comments, self._on_screen.head), self._newest(session)
        now = here if newest == self._on_screen.head else await self._follow(comments, newest)
        return {
            "fates": {
                comment.id: {
                    "path": shown.path,
                    "line": shown.line if shown.state == "same" else 0,
                    "warning": WARNINGS[latest.state],
                }
                for comment, shown, latest in zip(comments, here, now, strict=True)
            }
        }

    async def _message(self, wanted: Comments, session: Session) -> dict[str, object]:
        fates = await self._follow(wanted.comments, self._newest(session))
        if not (text := request_for_changes(wanted.overall, list(zip(wanted.comments, fates, strict=True)))):
            raise UsageError("Comment on a line, or say here what should change.")
        return {"action": changes_action(session.id, self._page.view.live(Ask).values()), "text": text}

    def _newest(self, session: Session) -> str:
        """The version to hold comments against. Empty: the work as it is now."""
        return proposed(session) if self._shown.commit else ""

    async def _follow(self, comments: Sequence[Comment], head: str) -> list[Fate]:
        followed: dict[str, dict[Place, Place | None]] = {comment.version: {} for comment in comments}
        for version, found in followed.items():
            places = tuple(comment.place for comment in comments if comment.version == version)
            # Their fate is then unknown, and says so.
            with contextlib.suppress(PinardError):
                part = DiffPart(base=version, head=head, places=places)
                now = places if version == head else (await self._query(part)).places
                found.update(zip(places, now, strict=False))
        return [fate_of(comment, followed[comment.version]) for comment in comments]
