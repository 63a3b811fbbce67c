"""What every `scm` plugin does."""

import os
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import Protocol

import pytest
import pytest_asyncio

from pinard_core.contracts.support import LOUD, until
from pinard_core.git import Git
from pinard_core.model.errors import UsageError
from pinard_core.model.forge import Checks, FileChange, MergeResult, Proposal, Snapshot
from pinard_core.plugins.scm import Scm

BRANCH = "pinard/api--api-1"


class ScmDriver(Protocol):
    """A new project with CI, whose `main` holds `a.txt` with one line. No pipeline ends by itself."""

    # Who acts below, and is not Pinard's account. "" if the forge has no comments or approvals.
    person: str

    def plugin(self) -> Scm:
        """A new instance, as after a restart. The suite closes it."""

    async def push(self, branch: str, files: Mapping[str, str]) -> str:
        """Commit to the branch, made from `main` if it is new. Returns the commit."""

    async def head(self, branch: str) -> str: ...

    async def finish_pipeline(self, branch: str, commit: str, passed: bool, log: str) -> None:
        """CI reports on that commit. The log may be no more than a status's description."""

    async def comment(self, number: int, text: str, file: str, line: int) -> None:
        """Start a review thread on that line."""

    async def approve(self, number: int) -> None: ...

    async def merge(self, number: int) -> None: ...

    async def close(self, number: int) -> None: ...


async def propose(scm: Scm, head: str) -> Snapshot:
    return await scm.open(Proposal(branch=BRANCH, target="main", title="Fix it", description=LOUD, head=head))


async def shown(scm: Scm, number: int, holds: Callable[[Snapshot], object]) -> Snapshot:
    return await until(lambda: scm.snapshot(number), holds)


async def merging(scm: Scm, number: int, commit: str) -> MergeResult:
    return await until(lambda: scm.merge(number, commit, "Merge it"), lambda it: it.outcome != "waiting")


@pytest.mark.asyncio
class ScmContract:
    @pytest_asyncio.fixture
    async def scm(self, driver: ScmDriver) -> AsyncIterator[Scm]:
        yield (scm := driver.plugin())
        await scm.close()

    @pytest_asyncio.fixture
    async def restarted(self, driver: ScmDriver) -> AsyncIterator[Scm]:
        yield (scm := driver.plugin())
        await scm.close()

    async def test_it_reaches_the_project_and_makes_a_branch_once(
        self, driver: ScmDriver, scm: Scm, tmp_path: Path
    ) -> None:
        assert await scm.examine()
        start = await driver.head("main")
        await scm.create_branch("cuvee/next", "main")
        await driver.push("main", {"b.txt": "later\n"})
        await scm.create_branch("cuvee/next", "main")
        await scm.create_branch("cuvee/earlier", start)
        assert await driver.head("cuvee/next") == await driver.head("cuvee/earlier") == start
        if url := await scm.push_url():
            git = Git(tmp_path, {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | scm.git_env(url))
            assert start in await git("ls-remote", url, "refs/heads/cuvee/next")

    async def test_a_branch_gets_one_merge_request(self, driver: ScmDriver, scm: Scm, restarted: Scm) -> None:
        head = await driver.push(BRANCH, {"a.txt": "two\nthree\n"})
        seen = await propose(scm, head)
        assert (seen.state, seen.head, seen.branch, seen.target) == ("open", head, BRANCH, "main")
        assert not (seen.from_fork or seen.draft or seen.conflict or seen.merged_as)
        assert await scm.changes(seen.number, head) == [FileChange(path="a.txt", added=2, removed=1)]
        await scm.release(seen.number)
        assert (await propose(restarted, head)).number == seen.number
        with pytest.raises(UsageError):
            await scm.snapshot(seen.number + 1000)

    async def test_describing_is_safe_to_repeat_and_runs_no_command(
        self, driver: ScmDriver, scm: Scm
    ) -> None:
        if not hasattr(scm, "describe"):
            pytest.skip("`describe` is optional.")
        before = await propose(scm, await driver.push(BRANCH, {"a.txt": "two\n"}))
        for text in (LOUD, LOUD, ""):
            await scm.describe(before.number, text)
        seen = await scm.snapshot(before.number)
        assert (seen.state, seen.title, seen.comments) == ("open", before.title, ())

    async def test_a_pipeline_belongs_to_its_commit_and_a_poll_notices_a_push(
        self, driver: ScmDriver, scm: Scm, restarted: Scm
    ) -> None:
        first = await driver.push(BRANCH, {"a.txt": "two\n"})
        number = (await propose(scm, first)).number
        await driver.finish_pipeline(BRANCH, first, False, "2 is not 3")
        red = await shown(scm, number, lambda seen: seen.pipeline.checks is Checks.FAILED)
        assert "2 is not 3" in await scm.failure_log(red.pipeline)
        assert (await restarted.snapshot(number)).pipeline.id == red.pipeline.id != ""

        second = await driver.push(BRANCH, {"a.txt": "three\n"})
        await until(lambda: scm.poll({number: red}), lambda changed: number in changed)
        pushed = await shown(scm, number, lambda seen: seen.head == second)
        assert pushed.pipeline.checks is Checks.RUNNING
        await driver.finish_pipeline(BRANCH, second, True, "")
        green = await shown(scm, number, lambda seen: seen.pipeline.checks is Checks.PASSED)
        assert green.pipeline.id != red.pipeline.id

    async def test_a_merge_takes_only_the_named_commit_and_is_safe_to_repeat(
        self, driver: ScmDriver, scm: Scm, restarted: Scm
    ) -> None:
        before, old = await driver.head("main"), await driver.push(BRANCH, {"a.txt": "two\n"})
        number = (await propose(scm, old)).number
        new = await driver.push(BRANCH, {"c.txt": "more\n"})
        await driver.finish_pipeline(BRANCH, new, True, "")
        await shown(scm, number, lambda seen: seen.head == new and seen.pipeline.checks.green)
        assert (await merging(scm, number, old)).outcome == "moved"
        assert await driver.head("main") == before
        assert (await merging(scm, number, new)).outcome == "merged"
        after = await driver.head("main")
        assert (await merging(restarted, number, new)).outcome == "merged"
        seen = await restarted.snapshot(number)
        assert (seen.state, seen.head, seen.merged_as) == ("merged", new, after)
        assert await driver.head("main") == after != before
        assert (await propose(restarted, new)).number == number
        await driver.finish_pipeline("main", after, True, "")
        await shown(scm, number, lambda it: it.target_pipeline and it.target_pipeline.checks is Checks.PASSED)

    async def test_a_conflict_is_shown_and_refused_with_a_reason(self, driver: ScmDriver, scm: Scm) -> None:
        head = await driver.push(BRANCH, {"a.txt": "two\n"})
        number = (await propose(scm, head)).number
        target = await driver.push("main", {"a.txt": "other\n"})
        await shown(scm, number, lambda seen: seen.conflict)
        result = await merging(scm, number, head)
        assert (result.outcome, await driver.head("main")) == ("refused", target)
        assert "conflict" in result.reason.lower()

    async def test_a_merge_by_hand_is_noticed(self, driver: ScmDriver, scm: Scm) -> None:
        before = await propose(scm, await driver.push(BRANCH, {"a.txt": "two\n"}))
        await driver.merge(before.number)
        await until(lambda: scm.poll({before.number: before}), lambda changed: before.number in changed)
        seen = await shown(scm, before.number, lambda seen: seen.state == "merged")
        assert seen.merged_as == await driver.head("main")

    async def test_what_was_closed_is_noticed_and_never_merged(self, driver: ScmDriver, scm: Scm) -> None:
        target, head = await driver.head("main"), await driver.push(BRANCH, {"a.txt": "two\n"})
        before = await propose(scm, head)
        await driver.close(before.number)
        await until(lambda: scm.poll({before.number: before}), lambda changed: before.number in changed)
        await shown(scm, before.number, lambda seen: seen.state == "closed")
        assert (await merging(scm, before.number, head)).outcome == "refused"
        assert await driver.head("main") == target

    async def test_a_review_is_heard_and_answered_once(
        self, driver: ScmDriver, scm: Scm, restarted: Scm
    ) -> None:
        before = await propose(scm, await driver.push(BRANCH, {"a.txt": "two\n"}))
        number = before.number
        if not driver.person:
            with pytest.raises(UsageError):
                await scm.reply(number, "", "Because.", "key")
            return
        await driver.comment(number, "Why?", "a.txt", 1)
        await until(lambda: scm.poll({number: before}), lambda changed: number in changed)
        seen = await shown(scm, number, lambda seen: seen.comments)
        [asked] = seen.comments
        assert (asked.author, asked.body, asked.file, asked.line) == (driver.person, "Why?", "a.txt", 1)
        assert (asked.ours, asked.resolved, seen.unresolved_discussions) == (False, False, 1)
        for each in (scm, restarted):
            await each.reply(number, asked.discussion, f"Because.\n{LOUD}", "key")
        again, answer = (await scm.snapshot(number)).comments
        assert (again.id, answer.ours, answer.discussion) == (asked.id, True, asked.discussion)
        assert answer.body.startswith("Because.") and answer.id != asked.id
        await driver.approve(number)
        await shown(scm, number, lambda seen: seen.approvers == (driver.person,))
