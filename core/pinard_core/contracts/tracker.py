"""What every `tracker` plugin does."""

from collections.abc import AsyncIterator
from typing import Protocol

import pytest
import pytest_asyncio

from pinard_core.contracts.support import LOUD, until
from pinard_core.model.errors import UsageError
from pinard_core.plugins.protocols.tracker import Tracker


class TrackerDriver(Protocol):
    """A project with no issues. The labels `old`, `kept` and `new` exist, if they must before use."""

    # Who acts below, and is not Pinard's account.
    person: str

    def plugin(self) -> Tracker:
        """A new instance, as after a restart. The suite closes it."""

    async def open_issue(self, title: str, description: str, assigned: bool) -> int:
        """With `assigned`, the person then assigns it to Pinard's account. Returns its number."""

    async def comment(self, number: int, text: str) -> None: ...

    async def retitle(self, number: int, title: str) -> None: ...

    async def close(self, number: int) -> None: ...


@pytest.mark.asyncio
class TrackerContract:
    @pytest_asyncio.fixture
    async def tracker(self, driver: TrackerDriver) -> AsyncIterator[Tracker]:
        yield (tracker := driver.plugin())
        await tracker.close()

    @pytest_asyncio.fixture
    async def restarted(self, driver: TrackerDriver) -> AsyncIterator[Tracker]:
        yield (tracker := driver.plugin())
        await tracker.close()

    async def test_only_open_issues_of_the_account_are_listed(
        self, driver: TrackerDriver, tracker: Tracker
    ) -> None:
        assert await tracker.account() not in ("", driver.person)
        await driver.open_issue("Not ours", "", False)
        await driver.close(done := await driver.open_issue("Done", "", True))
        number = await driver.open_issue("Fix it", "It is broken.", True)
        [issue] = await until(tracker.assigned, lambda listed: [one.number for one in listed] == [number])
        assert (issue.title, issue.description, issue.author) == ("Fix it", "It is broken.", driver.person)
        assert issue.open and not (await tracker.issue(done)).open
        with pytest.raises(UsageError):
            await tracker.issue(number + 1000)

    async def test_only_its_own_addresses_name_an_issue(
        self, driver: TrackerDriver, tracker: Tracker
    ) -> None:
        issue = await tracker.issue(await driver.open_issue("Fix it", "", False))
        assert tracker.number_in(issue.url) == issue.number
        assert tracker.number_in(f"https://elsewhere.invalid/other/project/issues/{issue.number}") is None
        assert tracker.number_in("fix the login") is None

    async def test_history_tells_who_assigned_commented_and_edited_afterwards(
        self, driver: TrackerDriver, tracker: Tracker
    ) -> None:
        number = await driver.open_issue("Fix it", "", True)
        [before] = await until(tracker.assigned)
        history = await tracker.history(number)
        assert (history.assigner, history.later_editors, history.comments) == (driver.person, (), ())
        await driver.comment(number, "Soon, please.")
        await until(tracker.assigned, lambda listed: listed[0].version != before.version)
        await driver.retitle(number, "Do something else")
        history = await until(lambda: tracker.history(number), lambda it: it.later_editors)
        assert history.editors == history.later_editors == (driver.person,)
        assert [(c.author, c.body, c.ours) for c in history.comments] == [
            (driver.person, "Soon, please.", False)
        ]

    async def test_a_comment_lands_once_for_each_key(
        self, driver: TrackerDriver, tracker: Tracker, restarted: Tracker
    ) -> None:
        number = await driver.open_issue("Fix it", "", True)
        for each, key in ((tracker, "one"), (restarted, "one"), (tracker, "two")):
            await each.comment(number, f"Started.\n{LOUD}", key)
        first, second = (await tracker.history(number)).comments
        assert first.ours and second.ours and first.id != second.id
        assert first.body.startswith("Started.") and (await tracker.issue(number)).open

    async def test_only_done_ends_an_issue_and_nothing_reopens_it(
        self, driver: TrackerDriver, tracker: Tracker
    ) -> None:
        number = await driver.open_issue("Fix it", "", True)
        await tracker.advance(number, "started")
        await tracker.advance(number, "in_review")
        assert (await tracker.issue(number)).open
        for _ in range(2):
            await tracker.advance(number, "done")
        await tracker.advance(number, "started")
        assert not (await tracker.issue(number)).open
        await until(tracker.assigned, lambda listed: not listed)

    async def test_an_issue_is_made_and_relabelled(self, tracker: Tracker) -> None:
        with pytest.raises(UsageError, match="nobody"):
            await tracker.create("Title", "", [], "nobody")
        made = await tracker.create("Title", LOUD, ["old", "kept"], await tracker.account())
        for _ in range(2):
            await tracker.relabel(made.number, add=["new"], remove=["old"])
        [issue] = await until(tracker.assigned)
        assert (issue.number, issue.title, sorted(issue.labels)) == (made.number, "Title", ["kept", "new"])
