"""Each forge's plugin rewords its merge requests, and knows its accounts' addresses."""

import pytest

from pinard_core.model.forge import Author, Proposal


def proposal(title, account, head=""):
    text = f"{account}\n\nCloses #7"
    return Proposal(branch="fix", target="main", title=title, description=text, account=account, head=head)


async def test_github(github, github_plugin):
    scm, head = github_plugin(), github.project.push("fix", {"b.txt": "b\n"})
    pull = github.project.items[(await scm.open(proposal("First", "One.", head))).number]
    assert await scm.reword(pull.number, proposal("Second @all", "Two, @lead.")) == ()
    assert (pull.title[:6], pull.body[:4], pull.body[-9:]) == ("Second", "Two,", "Closes #7")
    assert await scm.author("lead") == Author(name="Lead", email="406+lead@users.noreply.127.0.0.1")


@pytest.mark.parametrize(("negate", "credited"), [(False, False), (True, True)])
async def test_githubs_rule_on_authors_is_kept(github, github_plugin, negate, credited):
    demand = {"operator": "ends_with", "pattern": "@example.com", "negate": negate}
    github.project.rules = [{"type": "commit_author_email_pattern", "parameters": demand}]
    assert bool(await github_plugin().author("lead")) == credited


async def test_gitlab_gives_no_address_that_it_lacks_or_would_refuse(gitlab, plugin):
    email = f"{gitlab.user('lead')}-lead@users.noreply.127.0.0.1"
    assert await plugin().author("LEAD") == Author(name="Lead", email=email)
    assert await plugin().author("nobody") is None
    gitlab.project.push_rule = {"author_email_regex": r"@example\.com$"}
    assert await plugin().author("lead") is None
