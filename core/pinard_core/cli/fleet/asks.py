"""`pinard asks`. What only the JSON needs is imported there, as it takes a tenth of the command's time."""

import textwrap

from pinard_core.cli.call import Call
from pinard_core.client.output import say, say_json
from pinard_core.model.asks import Ask, card_options, lettered


async def asks(call: Call) -> None:
    found = await call.records(Ask)
    if call.request.json:
        say_json([*map(ask_entry, found)])
    else:
        say("\n\n".join(map(ask_text, found)) or "Nothing is waiting.")


def ask_entry(ask: Ask) -> dict[str, object]:
    """Programs rely on these keys: add to them, and never change one."""
    from pinard_core.features.grants.model import patterns_of

    return {
        "id": ask.id,
        "kind": ask.kind,
        "session": ask.session,
        "options": [name for name in ask.options if name not in ask.variants],
        "card_options": list(card_options(ask)),
        "covers": [entry.ask for entry in ask.covering],
        "covered_by": ask.covered_by or None,
        "choices": lettered(ask.choices),
        "patterns": patterns_of(ask),
        "title": ask.title,
        "detail": _detail(ask),
        "commit": ask.details.commit or None,
        "evidence": _evidence(ask),
        "seen_by": ask.seen_by,
        "assignee": ask.handling.assignee or None,
        "snoozed_until": ask.handling.snoozed_until and ask.handling.snoozed_until.isoformat(),
        "created_at": ask.created_at.isoformat(),
    }


def _evidence(ask: Ask) -> dict[str, str] | None:
    from pinard_core.features.merges.model.batches import MERGE_CARD, EvidenceStates

    if ask.kind != MERGE_CARD:
        return None
    card = EvidenceStates.of(ask)
    return {"new_tests": card.new_tests, "review": card.review}


def _detail(ask: Ask) -> str:
    return "\n".join(
        part.label + (":\n" if "\n" in part.text else ": ") + part.text if part.label else part.text
        for part in ask.parts
    )


def ask_text(ask: Ask) -> str:
    options = " | ".join(f"{name} TEXT" if option.question else name for name, option in ask.options.items())
    lines = [
        f"{ask.id}  {ask.kind}  {ask.session}",
        textwrap.indent(ask.title, "  "),
        # The bar keeps an agent's text from passing as another ask.
        textwrap.indent(_detail(ask), "  │ ", lambda _: True),
        f"  Seen by {', '.join(ask.seen_by)}" if ask.seen_by else "",
        f"  pinard decide {ask.id} {options}",
        *(f"    {name}: {label}" for name, label in ask.variants.items() if label.lower() != name),
        _shared(ask),
    ]
    return "\n".join(filter(None, lines))


def _shared(ask: Ask) -> str:
    if not ask.covering:
        return ""
    for_all = " | ".join(name for name in card_options(ask) if name not in ask.options)
    others = ", ".join(entry.ask for entry in ask.covering)
    return f"  Together with {others}: pinard decide {ask.id} {for_all}"
