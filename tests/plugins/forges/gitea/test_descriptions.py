"""A real Gitea takes new words, and gives an account's address."""

import pytest

from pinard_core.model.forge import Proposal
from tests.plugins.forges.gitea.server import OWNER

pytestmark = pytest.mark.agents


async def test_rewording_and_addresses(gitea, project, plugin):
    await project.call("lead", "POST", "branches", new_branch_name="fix")
    await project.commit("fix", "b.txt", "two\n")
    scm = plugin()
    first = Proposal(branch="fix", target="main", title="First", description="One.\n\nOurs", account="One.")
    number = (await scm.open(first)).number
    assert await scm.reword(number, first.but(title="Second", account="Two.")) == ()
    assert (await scm.snapshot(number)).title == "Second"
    await project.call("lead", "PATCH", f"pulls/{number}", title="Theirs")
    assert await scm.reword(number, first.but(title="Third", account="Three.")) == ("title",)
    pull = await project.call("lead", "GET", f"pulls/{number}")
    assert (pull["title"], pull["body"][:6], pull["body"][-4:]) == ("Theirs", "Three.", "Ours")

    await gitea.call("viewer", "PATCH", "user/settings", hide_email=True)
    assert "@noreply." in (await scm.author("viewer")).email
    assert await plugin(token=await gitea.token(user=OWNER)).author("viewer") is None
    assert await scm.author("nobody") is None
