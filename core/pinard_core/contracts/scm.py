"""What every `scm` plugin does."""

import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import pytest
import pytest_asyncio

from pinard_core.contracts.support import LOUD, until
from pinard_core.git.runner import Git
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.forge import Checks, FileChange, MergeResult, Proposal, Snapshot
from pinard_core.plugins.protocols.scm import ListsComments, Scm, Updating, fresh_git_env, overview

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


class ScmRulesDriver(ScmDriver, Protocol):
    """What `ScmRulesContract` needs besides. Leave out a rule that the forge lacks: its case is skipped."""

    async def finish_check(self, branch: str, commit: str, name: str, passed: bool) -> None:
        """A check reports that is of another kind than `finish_pipeline`'s."""

    async def require_check(self, name: str) -> None:
        """`main` takes nothing on which that check has not passed."""

    async def require_review(self) -> None:
        """`main` takes nothing without one approval."""

    async def admin_plugin(self) -> Scm:
        """With the token of an administrator, whom the forge lets past every rule that it can."""

    async def allow_only_squash(self) -> None: ...

    async def log(self, branch: str) -> list[str]:
        """The message of every commit in the branch's history, newest first."""

    async def require_up_to_date(self) -> None:
        """`main` takes no branch that lacks its tip."""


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
            git = Git(
                tmp_path, {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | await fresh_git_env(scm, url)
            )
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
        brief = await overview(restarted, seen.number)
        for field in ("state", "head", "branch", "target", "from_fork", "title", "author", "description"):
            assert getattr(brief, field) == getattr(seen, field)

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

    async def test_a_comment_on_the_whole_is_posted_once_and_the_head_can_be_fetched(
        self, driver: ScmDriver, scm: Scm, restarted: Scm, tmp_path: Path
    ) -> None:
        seen = await propose(scm, await driver.push(BRANCH, {"a.txt": "two\n"}))
        if seen.head_ref and (url := await scm.push_url()):
            env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | await fresh_git_env(scm, url)
            assert seen.head in await Git(tmp_path, env)("ls-remote", url, seen.head_ref)
        if not driver.person:
            return
        for each, key in ((scm, "first"), (restarted, "first"), (scm, "second")):
            await each.reply(seen.number, "", f"Found it.\n{LOUD}", key)
        after = await scm.snapshot(seen.number)
        assert [(one.ours, one.file) for one in after.comments] == [(True, "")] * 2
        assert (after.state, after.unresolved_discussions) == ("open", 0)
        if isinstance(scm, ListsComments) and (found := await scm.recent_comments(None)):
            assert [(one.number, one.comment.id, one.comment.ours) for one in found.comments] == [
                (seen.number, one.id, True) for one in after.comments
            ]
            assert found.account == after.author and after.head_ref and after.description


def _needs(driver: ScmDriver, rule: str) -> None:
    if not hasattr(driver, rule):
        pytest.skip(f"The driver has no `{rule}`.")


async def _passing(driver: ScmDriver, scm: Scm, head: str) -> Snapshot:
    number = (await propose(scm, head)).number
    await driver.finish_pipeline(BRANCH, head, True, "")
    return await shown(scm, number, lambda seen: seen.head == head and seen.pipeline.checks is Checks.PASSED)


async def _noticed(scm: Scm, before: Snapshot, holds: Callable[[Snapshot], object]) -> Snapshot:
    """As the daemon learns of a change: it reads only what a poll names."""

    async def look() -> Snapshot:
        nonlocal before
        if before.number in await scm.poll({before.number: before}):
            before = await scm.snapshot(before.number)
        return before

    return await until(look, holds)


class ScmRulesContract(ScmContract):
    """All of `ScmContract`, and the forge's own rules for checks and merges."""

    async def test_a_poll_notices_that_the_target_has_moved(self, driver: ScmDriver, scm: Scm) -> None:
        before = await _passing(driver, scm, await driver.push(BRANCH, {"a.txt": "two\n"}))
        assert (before.base, before.behind, before.blockers) == (await driver.head("main"), False, ())
        moved = await driver.push("main", {"b.txt": "later\n"})
        assert not (await _noticed(scm, before, lambda seen: seen.base == moved)).behind

    async def test_a_failure_is_not_hidden_by_a_later_pass_of_another_kind(
        self, driver: ScmRulesDriver, scm: Scm
    ) -> None:
        _needs(driver, "finish_check")
        head = await driver.push(BRANCH, {"a.txt": "two\n"})
        number = (await propose(scm, head)).number
        await driver.finish_pipeline(BRANCH, head, False, "2 is not 3")
        red = await shown(scm, number, lambda seen: seen.pipeline.checks is Checks.FAILED)
        await driver.finish_check(BRANCH, head, "lint", True)
        later = (await scm.snapshot(number)).pipeline
        assert (later.checks, later.id) == (Checks.FAILED, red.pipeline.id)
        assert "2 is not 3" in await scm.failure_log(later)

    async def test_a_required_check_that_has_not_appeared_is_awaited(
        self, driver: ScmRulesDriver, scm: Scm
    ) -> None:
        _needs(driver, "require_check")
        await driver.require_check("audit")
        head = await driver.push(BRANCH, {"a.txt": "two\n"})
        number = (await propose(scm, head)).number
        await driver.finish_pipeline(BRANCH, head, True, "")
        before = await shown(scm, number, lambda seen: seen.pipeline.awaited)
        assert (before.pipeline.checks, before.pipeline.awaited) == (Checks.RUNNING, ("audit",))
        await driver.finish_check(BRANCH, head, "audit", True)
        await _noticed(scm, before, lambda seen: seen.pipeline.checks is Checks.PASSED and not seen.blockers)

    async def test_a_required_review_blocks_even_an_administrator_until_it_is_given(
        self, driver: ScmRulesDriver
    ) -> None:
        _needs(driver, "require_review")
        await driver.require_review()
        scm = await driver.admin_plugin()
        try:
            target, head = await driver.head("main"), await driver.push(BRANCH, {"a.txt": "two\n"})
            number = (await _passing(driver, scm, head)).number
            await shown(scm, number, lambda seen: seen.blockers)
            result = await scm.merge(number, head, "Merge it")
            assert result.outcome in ("refused", "waiting") and await driver.head("main") == target
            before = await scm.snapshot(number)
            assert any("approv" in words or "review" in words for words in before.blockers)
            await driver.approve(number)
            await _noticed(scm, before, lambda seen: not seen.blockers)
            assert (await merging(scm, number, head)).outcome == "merged"
        finally:
            await scm.close()

    async def test_where_only_a_squash_is_allowed_it_has_the_requests_title(
        self, driver: ScmRulesDriver, scm: Scm
    ) -> None:
        _needs(driver, "allow_only_squash")
        await driver.allow_only_squash()
        before = await driver.log("main")
        await driver.push(BRANCH, {"a.txt": "two\n"})
        seen = await _passing(driver, scm, await driver.push(BRANCH, {"c.txt": "more\n"}))
        assert "squash" in seen.method
        message = f"Merge {BRANCH}: the session's title\n\nApproved by lead."
        await until(lambda: scm.merge(seen.number, seen.head, message), lambda it: it.outcome == "merged")
        # A forge may put a merge commit on top of the squashed one.
        added = [one for one in await driver.log("main") if one not in before]
        assert added and all(one.startswith(seen.title) and "Approved by lead." in one for one in added)

    async def test_an_outdated_branch_is_updated_and_then_merged(
        self, driver: ScmRulesDriver, scm: Scm
    ) -> None:
        _needs(driver, "require_up_to_date")
        assert isinstance(scm, Updating)
        older, old = [await driver.push(BRANCH, {"a.txt": text}) for text in ("two\n", "three\n")]
        target = await driver.push("main", {"b.txt": "later\n"})
        await driver.require_up_to_date()
        number = (await _passing(driver, scm, old)).number

        async def attempt() -> Snapshot:
            """A forge may tell of this rule only by refusing a merge."""
            assert (await scm.merge(number, old, "Merge it")).outcome in ("refused", "waiting")
            return await scm.snapshot(number)

        before = await until(attempt, lambda seen: seen.behind)
        assert (before.blockers, await driver.head("main")) == ((), target)
        with suppress(Refused):
            await scm.update_branch(number, older)
        assert await driver.head(BRANCH) == old
        await scm.update_branch(number, old)
        new = (await _noticed(scm, before, lambda seen: seen.head != old and not seen.behind)).head
        with suppress(Refused):
            await scm.update_branch(number, old)
        await _passing(driver, scm, new)
        assert (await merging(scm, number, new)).outcome == "merged"
