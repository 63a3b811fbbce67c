"""What Pinard adds to an agent's settings leaves the user's own in force."""

import json

import pytest

from pinard_core.model.events import PermissionRequested, TurnEnded
from tests.standins.model import bash

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("name", ["opencode"])
async def test_what_the_user_denies_is_still_denied(up, model, site):
    file = site.home / ".config/opencode/opencode.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"permission": {"bash": {"touch *": "deny"}}}))
    await up()
    model.when("Make two files", bash("touch denied"), bash("cp README.md allowed"), "Done.")
    id = await site.spawn("Make two files")
    await site.decide(await site.ask("permission"), "allow")
    assert (await site.event(id, TurnEnded)).work.uncommitted == ("allowed",)
    assert [asked.detail for asked in await site.events(id, PermissionRequested)] == ["cp README.md allowed"]
