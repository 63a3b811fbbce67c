"""A provider's rate limit, in Slack."""

from pinard_core.model.events import TurnEnded
from tests.journeys.slack.talk import said


async def test_a_rate_limit_is_one_notice_and_the_sessions_resume_by_themselves(start, site):
    slack = await start(budgets={"retry_seconds": 4})
    gate = site.folder / "gate"
    ids = [await site.spawn(f"!wait {gate}\n!error API Error: 429 rate_limit_error") for _ in range(2)]
    for id in ids:
        await site.session(id, busy=True)
    gate.touch()
    for id in ids:
        await site.session(id, last_turn="failed", status="waiting")
    await site.crash("daemon")
    for id in ids:
        await site.session(id, last_turn="finished", status="idle")
        assert [turn.outcome for turn in await site.events(id, TurnEnded)] == ["failed", "finished"]
    await slack.until(lambda: len(said(slack, "echo: ")) == len(ids))
    assert len(said(slack, "is limiting requests")) == 1
    assert not said(slack, "turn failed")
