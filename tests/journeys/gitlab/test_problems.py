"""A forge that refuses, or asks Pinard to wait."""

from datetime import timedelta

import pytest

from pinard_core.features.tracking.model import TrackMr
from pinard_core.model.sessions import Session
from tests.journeys.gitlab.watching import polled
from tests.support.gitlab import use_gitlab
from tests.support.site import ORIGIN, eventually

LOOK = r"GET .*/merge_requests/\d+(/discussions|/pipelines)?$"
SOLVED = "No longer a problem"


def requests(site):
    return [s.merge_request for s in site.view.live(Session).values() if s.merge_request]


@pytest.mark.long
async def test_a_rate_limit_is_one_shared_wait_and_each_problem_is_told_once_and_clears(site, gitlab, start):
    api = use_gitlab(site, gitlab)
    slack = await start(people=site.config["people"], max_workers=1)
    # It holds the only slot, so that twenty sessions cost no workers.
    await site.spawn(f"!wait {site.folder / 'never'}")
    for number in range(1, 21):
        api.push(f"topic-{number}", {"a.txt": str(number)})
        mr = api.open_merge_request("lead", f"topic-{number}", "By hand")
        await site.command(TrackMr, vigne="api", number=number, origin=ORIGIN)
    await eventually(lambda: len(requests(site)) == 20, "all are adopted")
    gitlab.clock.skew += timedelta(hours=1)

    async def at_rest():
        """Their wait for a first pipeline has run out, which costs one more look at each."""
        earlier = len(gitlab.calls(LOOK))
        await polled(gitlab)
        return len(gitlab.calls(LOOK)) == earlier

    await eventually(at_rest)

    def said(words, *, solved=False):
        return [m for m in slack.messages() if words in m and (SOLVED in m) == solved]

    await eventually(lambda: len(site.asks()) == 20, "each has a card that says that no checks ran")
    asks = {ask.id for ask in site.asks()}
    before = {request.seen for request in requests(site)}
    read = len(gitlab.calls("GET .*/discussions$"))
    limit = gitlab.fail(429, times=None, retry_after=2)
    api.run_pipeline(mr, "success")
    await eventually(lambda: all(request.stale for request in requests(site)))
    status = (await site.pinard("status", "--json")).json
    assert ["rate limit" in problem["text"] for problem in status["problems"]] == [True]
    assert sum(s["merge_request"]["stale"] for s in status["sessions"] if s["merge_request"]) == 20
    assert {request.seen for request in requests(site)} == before
    assert {ask.id for ask in site.asks()} == asks
    limit.clear()
    await eventually(lambda: any(request.seen.pipeline.checks == "passed" for request in requests(site)))
    await slack.until(lambda: said("rate limit", solved=True))
    await eventually(lambda: not any(request.stale for request in requests(site)))
    refused = [call.at for call in gitlab.requests if call.status == 429]
    # Up to six calls may be under way. With no shared wait, the polls alone would make twenty.
    assert sum(at < refused[0] + 2 for at in refused) <= 6
    assert len(gitlab.calls("GET .*/discussions$")) - read < 20

    token, gitlab.token = gitlab.token, "other"
    await slack.until(lambda: said("refuses Pinard's token"))
    await eventually(lambda: all(request.stale for request in requests(site)))
    gitlab.token = token
    await slack.until(lambda: said("refuses Pinard's token", solved=True))
    api.hidden = True
    await slack.until(lambda: said("has no project"))
    await eventually(lambda: all(request.stale for request in requests(site)))
    api.hidden = False
    await slack.until(lambda: said("has no project", solved=True))

    async def healthy():
        return not any(health.problems for health in await site.bus.health())

    await eventually(healthy)
    assert [len(said(words)) for words in ("rate limit", "refuses Pinard's token", "has no project")] == [
        1
    ] * 3
