"""`python -m benchmarks.polling`: what watching 50 merge requests costs GitLab, and how late news can be."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from benchmarks.figures import Figure, arguments, report
from benchmarks.rig import scratch_site
from pinard_core.model.events import PipelineFailed, ReviewComment
from pinard_core.model.forge import Snapshot
from pinard_core.model.sessions import Session
from tests.standins.gitlab import FakeGitLab
from tests.standins.gitlab.records import MergeRequest
from tests.support.gitlab import use_gitlab
from tests.support.site import Site, eventually

TARGET_REQUESTS, TARGET_POLLS = 5, 2


@dataclass(frozen=True)
class Size:
    merge_requests: int = 50
    poll_seconds: float = 2
    quiet_polls: int = 20
    samples: int = 8


FULL, BRIEF = Size(), Size(merge_requests=6, poll_seconds=0.5, quiet_polls=1, samples=1)


class AtMost(Figure):
    @property
    def missed(self) -> bool:
        return self.target is not None and max(self.samples) > self.target


@dataclass
class Bench:
    site: Site
    gitlab: FakeGitLab
    size: Size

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
        api, count = self.gitlab.project, self.size.merge_requests
        for number in range(1, count + 1):
            await self.site.spawn(f"Task {number}\n!commit {number}.txt text")
            await eventually(lambda: len(api.merge_requests) >= number - 2)  # noqa: B023 (awaited at once)
        await eventually(lambda: len(api.merge_requests) == count, "all are open")
        every = list(api.merge_requests.values())
        for mr in every:
            api.run_pipeline(mr, "success" if mr.iid % 2 else "running")
        for mr in every:
            await self.shown(mr, lambda seen: bool(seen.pipeline.url))
        await eventually(lambda: len(self.site.asks("needs_approval")) == count // 2)
        return every[1::2]

    async def quiet_cost(self) -> list[Figure]:
        quiet = self.size.quiet_polls
        await self.let_pass(2 + quiet + 1)
        polls = self.polls()
        made = self.gitlab.requests[polls[-1 - quiet] : polls[-1]]
        for_issues = sum(request.path.endswith("/issues") for request in made)
        return [
            AtMost("Mean cost of a quiet poll", "requests", [len(made) / quiet], TARGET_REQUESTS),
            Figure("Of which the issue watcher's", "requests", [for_issues / quiet]),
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
            waits = [await sample(unused.pop(), number % 4) for number in range(self.size.samples)]
            figures.append(AtMost(f"Wait for {name}", "polls", waits, TARGET_POLLS))
        if self.gitlab.violations:
            raise RuntimeError(f"GitLab would have refused: {self.gitlab.violations}")
        return figures


async def main(brief: bool) -> int:
    size, load = BRIEF if brief else FULL, os.getloadavg()[0]
    async with scratch_site() as site, FakeGitLab(site.folder / "gitlab") as gitlab:
        use_gitlab(site, gitlab)
        await site.up(poll_seconds=size.poll_seconds, max_workers=4)
        figures = await Bench(site, gitlab, size).measure()
    return report(figures, load, brief=brief)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(arguments(__doc__).parse_args().brief)))
