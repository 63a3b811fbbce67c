"""`pinard merges`."""

from pinard_core.cli.call import Call, give
from pinard_core.features.merges.model.batches import entry, files_of, listing_mark, said_of, waiting
from pinard_core.model.asks import Ask


async def merges(call: Call) -> None:
    if call.request.mark:
        await give(call)
    elif found := waiting(await call.records(Ask)):
        mark = listing_mark(found)
        text = "\n".join([*map(entry, found), f"To approve these: pinard merges {mark}"])
        call.show({"mark": mark, "merges": [*map(_entry, found)]}, text)
    else:
        call.show({"mark": None, "merges": []}, "No merge request waits for approval.")


def _entry(ask: Ask) -> dict[str, object]:
    return {
        "ask": ask.id,
        "session": ask.session,
        "commit": ask.about["commit"],
        "summary": said_of(ask),
        "files": files_of(ask),
    }
