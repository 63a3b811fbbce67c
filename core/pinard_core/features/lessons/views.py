"""Lessons as people and programs read them."""

from itertools import groupby

from pinard_core.features.lessons.model import Lesson, Listing
from pinard_core.model.cards import Card, Part

_NONE = "There are no lessons yet. To keep one, type: remember PROJECT TEXT"


def listing_card(listing: Listing) -> Card:
    parts = [
        *(Part(text=problem) for problem in listing.problems),
        *(
            Part(label=vigne, text="\n".join(map(_entry, lessons)))
            for vigne, lessons in groupby(listing.lessons, lambda lesson: lesson.vigne)
        ),
    ]
    return Card(
        title="Lessons",
        tone="attention" if listing.problems else "neutral",
        parts=tuple(parts or [Part(text=_NONE)]),
        footer="To drop one, type: forget ID" if listing.lessons else "",
    )


def listing_text(listing: Listing) -> str:
    return "\n\n".join(f"{part.label}\n{part.text}".strip() for part in listing_card(listing).parts)


def lesson_json(lesson: Lesson) -> dict[str, str | None]:
    known = {name: value or None for name, value in lesson.model_dump(exclude={"vigne"}).items()}
    return {"id": lesson.id, "project": lesson.vigne, **known}


def _entry(lesson: Lesson) -> str:
    credit = ", ".join(filter(None, (lesson.by, lesson.date)))
    more = " · ".join(filter(None, (lesson.why and f"Why: {lesson.why}", credit)))
    return f"{lesson.id}  {lesson.text}" + (f"\n        {more}" if more else "")
