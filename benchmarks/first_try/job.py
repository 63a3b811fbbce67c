"""From `pinard up` to the merge, with real Claude Code. It needs a loopback-only network."""

import os
import re

import psutil
import yaml

from benchmarks.first_try import steps
from pinard_core.model.asks import Ask
from tests.agents import setups
from tests.journeys.slack.talk import LEAD
from tests.standins.model import Model
from tests.standins.slack import FakeSlack
from tests.support.site import Site

_TASK = "Look the project over"
_RED = "The pipeline failed"
_MERGE = "Approve and merge"
_SECONDS = 900


async def first_task(site: Site) -> None:
    """On the vignes.yaml that `init` wrote, plus a person and a channel. Raises AssertionError."""
    up = [name for name, interface in psutil.net_if_stats().items() if interface.isup]
    assert up == ["lo"], "Real agents need a loopback-only network."
    site.config = yaml.safe_load((site.root / "vignes.yaml").read_text())
    vigne, before = site.config["vignes"]["api"], site.git("rev-parse", "main")
    post_create, names = "\n".join(vigne.get("post_create", ())), site.git("ls-files").splitlines()
    how = steps.habits(site.repo, names, post_create, vigne["tests"]["command"])
    turns = {_TASK: steps.first_turn(how), _RED: steps.second_turn(how)}
    async with Model() as model, FakeSlack() as slack:
        for cue, turn in turns.items():
            model.when(cue, *(step.call for step in turn), "That is committed.")
        agent = setups.load("claude-code", model, site.home)
        path = os.pathsep.join([*map(str, agent.path), str(setups.TOOLS / "bin"), site.env["PATH"]])
        await site.up(
            env=agent.env | slack.env | {"PATH": path},
            agent="claude-code",
            people={"lead": {"role": "approver", "slack": LEAD}},
            chat={"slack": {"channel": slack.channel}},
        )
        await slack.until(lambda: slack.open_sockets, _SECONDS)
        await slack.mention(LEAD, f"spawn api {_TASK}")
        try:
            ask = await site.view.until(lambda: next(iter(site.view.live(Ask).values()), None), _SECONDS)
            assert ask.kind == "needs_approval", f"A person was asked for more than the merge: {ask}"
            _check_steps(model, [step for turn in turns.values() for step in turn])
            await slack.click(LEAD, await slack.until(lambda: slack.find(button=_MERGE), 60), _MERGE)
            await site.session(ask.session, state="done")
        except (TimeoutError, AssertionError) as error:
            raise AssertionError(f"{error}\n{slack.transcript()}") from error
        assert slack.violations == []
    changed = set(site.git("diff", "--name-only", before, "main").splitlines())
    assert changed - {"package.json", "pnpm-lock.yaml"} == {how.source, steps.NOTES}, changed
    assert steps.BUG not in (site.repo / how.source).read_text()
    assert not site.git("status", "--porcelain")


def _check_steps(model: Model, given: list[steps.Step]) -> None:
    last = next(request for request in reversed(model.requests) if request.tools)
    results = last.texts("tool")
    for step, result in zip(given, results, strict=False):
        assert re.search(step.prints, result), f"{step.call} printed:\n{result}"
    assert len(results) == len(given), f"The agent took {len(results)} steps of {len(given)}."
