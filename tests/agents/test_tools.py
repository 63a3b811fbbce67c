"""Real agents use Pinard's tools, in the mode that asks about everything else."""

import re

import pytest

from pinard_core.model.events import Answer, PermissionRequested
from tests.agents.tool_calls import CALLS
from tests.standins.model import bash
from tests.support.site import eventually

pytestmark = pytest.mark.agents


def program(name, told):
    """Codex runs commands in a login shell, which resets PATH."""
    rules = "\n".join([told.system, *(message.text for message in told.messages)])
    return re.search(r"its path is (\S+)", rules)[1] if name == "codex" else "pinard"


@pytest.mark.parametrize("name", CALLS)
async def test_it_reports_and_asks_with_no_permission(name, setup, up, model, site):
    call = CALLS[name]
    await up(vigne={"permissions": "ask"})
    model.when(
        "Pick a database",
        lambda told: bash(f'{program(name, told)} report progress "Comparing the two"'),
        call("ask", {"question": "Which one?", "choices": ["Postgres", "SQLite"]}),
        call("ask", {"question": "Which version?"}),
    )
    model.when("The newest", "The newest it is.")
    # The script cannot spell a command for the model that Codex is set up with.
    id = await site.spawn("Pick a database", model=setup.model if name == "codex" else "")

    async def question(text):
        def found():
            assert not site.asks("permission"), site.asks("permission")
            return next((ask for ask in site.asks("question") if ask.parts[0].text == text), None)

        return await eventually(found, text)

    first = await question("Which one?")
    await site.session(id, state="needs_input", progress="Comparing the two")
    await site.decide(first, "b")
    second = await question("Which version?")
    assert any("answered:" in text and "SQLite" in text for text in model.requests[-1].texts("tool"))

    await site.interrupt(id)
    await site.decide(second, "answer", "The newest")
    await site.event(id, Answer, lambda answer: "The newest it is." in answer.text)
    await site.session(id, state="idle")
    last = next(request for request in reversed(model.requests) if request.tools)
    assert "\n".join(last.texts("user")).count("answered:") == 1
    assert await site.events(id, PermissionRequested) == []
