"""`python -m benchmarks.polling`: what watching 50 merge requests costs GitLab, and how late news can be."""

import asyncio
import contextlib
import io
import os
import sys
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.figures import Figure, report
from pinard_core.model.events import PipelineFailed, ReviewComment
from pinard_core.model.forge import Snapshot
from pinard_core.model.sessions import Session
from tests.standins.gitlab import FakeGitLab
from tests.standins.gitlab.records import MergeRequest
from tests.support.gitlab import use_gitlab
from tests.support.site import Site, eventually

MERGE_REQUESTS = 50
POLL_SECONDS = 2
QUIET_POLLS = 20
SAMPLES = 8
TARGET_REQUESTS, TARGET_POLLS = 5, 2


class AtMost(Figure):
    @property
    def missed(self) -> bool:
        return self.target is not None and max(self.samples) > self.target


@dataclass
class Bench:
    site: Site
    gitlab: FakeGitLab

    def polls(self) -> list[int]:
        """Where each poll begins in the log of requests."""
        return [
            index
            for index, request in enumerate(self.gitlab.requests)
            if "updated_after" in request.params and request.path.endswith("/merge_requests")
        ]

    async def let_pass(self, count: int) -> None:
        for _ in range(count):
            await self.next_poll()

    async def next_poll(self) -> None:
        begun = len(self.polls())
        await eventually(lambda: len(self.polls()) > begun, "another poll")

    def session(self, mr: MergeRequest) -> str:
        return next(s.id for s in self.site.view.live(Session).values() if s.branch == mr.source_branch)

    async def shown(self, mr: MergeRequest, fits: Callable[[Snapshot], bool]) -> None:
        await self.site.session(self.session(mr), lambda s: s.merge_request and fits(s.merge_request.seen))

    async def fill(self) -> list[MergeRequest]:
        """Half are green and wait for a click. Returns the others, whose pipelines are running."""
        api = self.gitlab.project
        for number in range(1, MERGE_REQUESTS + 1):
            await self.site.spawn(f"Task {number}\n!commit {number}.txt text")
            await eventually(lambda: len(api.merge_requests) >= number - 2)  # noqa: B023 (awaited at once)
        await eventually(lambda: len(api.merge_requests) == MERGE_REQUESTS, "all are open")
        every = list(api.merge_requests.values())
        for mr in every:
            api.run_pipeline(mr, "success" if mr.iid % 2 else "running")
        for mr in every:
            await self.shown(mr, lambda seen: bool(seen.pipeline.url))
        await eventually(lambda: len(self.site.asks("needs_approval")) == MERGE_REQUESTS // 2)
        return every[1::2]

    async def quiet_cost(self) -> list[Figure]:
        await self.let_pass(2 + QUIET_POLLS + 1)
        polls = self.polls()
        made = self.gitlab.requests[polls[-1 - QUIET_POLLS] : polls[-1]]
        for_issues = sum(request.path.endswith("/issues") for request in made)
        return [
            AtMost("Mean cost of a quiet poll", "requests", [len(made) / QUIET_POLLS], TARGET_REQUESTS),
            Figure("Of which the issue watcher's", "requests", [for_issues / QUIET_POLLS]),
        ]

    async def wait(
        self, phase: int, change: Callable[[], object], noticed: Callable[[], Awaitable[object]]
    ) -> int:
        """The polls begun from a change, made `phase` requests into a poll, until Pinard has published it."""
        changed: asyncio.Future[int] = asyncio.get_running_loop().create_future()

        def count_down(left: int) -> None:
            if left:
                self.gitlab.before("", lambda: count_down(left - 1))
            else:
                change()
                changed.set_result(len(self.gitlab.requests) - 1)

        self.gitlab.before("GET .*/merge_requests$", lambda: count_down(phase))
        await eventually(changed.done, "a poll")
        await noticed()
        return sum(start >= changed.result() for start in self.polls())

    async def push(self, mr: MergeRequest, phase: int) -> int:
        return await self.wait(
            phase,
            lambda: self.gitlab.project.push(mr.source_branch, {"more.txt": "text"}),
            lambda: self.shown(mr, lambda seen: seen.head == mr.sha),
        )

    async def comment(self, mr: MergeRequest, phase: int) -> int:
        return await self.wait(
            phase,
            lambda: self.gitlab.project.comment(mr, "lead", "Why?", thread=True),
            lambda: self.site.event(self.session(mr), ReviewComment),
        )

    async def result(self, mr: MergeRequest, phase: int) -> int:
        # Each fails in its own way, or they would become an incident, and not be sent to their agents.
        api, log = self.gitlab.project, f"test_{'x' * mr.iid} failed"
        return await self.wait(
            phase,
            lambda: api.set_status(api.head_pipeline(mr), "failed", log=log),
            lambda: self.site.event(self.session(mr), PipelineFailed),
        )

    async def measure(self) -> list[Figure]:
        unused = await self.fill()
        figures = await self.quiet_cost()
        changes = {"a push": self.push, "a comment": self.comment, "a pipeline's result": self.result}
        for name, sample in changes.items():
            waits = [await sample(unused.pop(), number % 4) for number in range(SAMPLES)]
            figures.append(AtMost(f"Wait for {name}", "polls", waits, TARGET_POLLS))
        if self.gitlab.violations:
            raise RuntimeError(f"GitLab would have refused: {self.gitlab.violations}")
        return figures


async def main() -> int:
    load = os.getloadavg()[0]
    with tempfile.TemporaryDirectory(prefix="pinard-benchmark-") as folder:
        async with FakeGitLab(Path(folder, "gitlab")) as gitlab:
            site = Site(Path(folder))
            try:
                use_gitlab(site, gitlab)
                await site.up(poll_seconds=POLL_SECONDS, max_workers=4)
                figures = await Bench(site, gitlab).measure()
            finally:
                # Closing prints the logs, which matter only after a failure.
                with contextlib.redirect_stdout(sys.stderr if sys.exception() else io.StringIO()):
                    await site.close()
    return report(figures, load)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
