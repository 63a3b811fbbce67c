"""What tests of the merge-request watcher wait for."""

from tests.support.site import eventually

POLL = "GET .*/merge_requests$"


async def polled(gitlab):
    """Until a whole poll has seen things as they are now, and another has begun."""
    enough = len(gitlab.calls(POLL)) + 3
    await eventually(lambda: len(gitlab.calls(POLL)) >= enough, "another poll")


async def pushed(api, mr, path, text):
    await eventually(lambda: api.read(mr.sha, path) == text, f"{text!r} is pushed")


def showing(text):
    return lambda ask: any(text in part.text for part in ask.parts)


def times_told(site, text):
    return sum(text in prompt for prompt in site.prompts)
