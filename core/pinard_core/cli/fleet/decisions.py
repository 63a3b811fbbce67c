"""`pinard merges` and `grants`."""

import textwrap

from pinard_core.cli.call import Call, give
from pinard_core.client.identity import carry_out
from pinard_core.client.output import say
from pinard_core.features.grants import views as grant_words
from pinard_core.features.grants.model import Grant
from pinard_core.features.merges.model.batches import (
    entry,
    files_of,
    listing_mark,
    said_of,
    unlisted,
    waiting,
)
from pinard_core.model.asks import Ask
from pinard_core.system.local_user import new_id, speaker


async def merges(call: Call) -> None:
    if call.request.mark:
        await give(call)
    elif found := waiting(asks := await call.records(Ask)):
        mark = listing_mark(found)
        text = "\n".join(
            [*map(entry, found), f"To approve these: pinard merges {mark}", unlisted(asks)]
        ).strip()
        call.show({"mark": mark, "merges": [*map(_merge_entry, found)]}, text)
    else:
        call.show({"mark": None, "merges": []}, unlisted(asks) or "No merge request waits for approval.")


def _merge_entry(ask: Ask) -> dict[str, object]:
    return {
        "ask": ask.id,
        "session": ask.session,
        "commit": ask.details.commit,
        "summary": said_of(ask),
        "files": files_of(ask),
    }


async def grants(call: Call) -> None:
    if text := call.request.text:
        say((await carry_out(call.vignoble, grant_words.parse_change(text, new_id(), speaker()))).text)
        return
    found, hidden = await call.records(Grant), {"format", "key", "common_key", "outcome"}
    call.show(
        [grant.model_dump(mode="json", exclude=hidden) for grant in found],
        "\n\n".join(map(_grant_text, found)) or "Nothing is always allowed.",
    )


def _grant_text(grant: Grant) -> str:
    # The bar keeps an agent's text from passing as another grant.
    what = textwrap.indent(grant_words.what(grant), "  │ ", lambda _: True)
    return f"{grant_words.line(grant)}\n{what}"
