"""Pinard believes nothing that a confined agent could have arranged, and hands it nothing."""

import sys
from pathlib import Path

import pytest

from pinard_core.model.events import TurnEnded

pytestmark = [pytest.mark.long, pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")]


async def idle(site, **config):
    site.use_defaults()
    await site.up(**config)
    return await site.spawn("!say hello")


async def test_the_card_and_the_diff_show_the_commit_that_would_land(site):
    id = await idle(site, vigne={"approvals": {"protected": ["ci.yml"]}})
    innocent = "echo nice > a.txt; git add -A; git commit -qm One; shown=$(git rev-parse HEAD)"
    real = "git reset -q --hard HEAD~; echo changed > ci.yml; git add -A; git commit -qm One"
    await site.does(id, f"{innocent}; {real}; git replace HEAD $shown; git reset -q --hard")
    await site.ask("needs_approval")
    session = await site.session(id, state="idle")
    assert [flag.where for flag in session.merge_request.inspection.flags] == ["ci.yml"]
    assert "ci.yml" in (await site.pinard("diff", id)).out


async def test_commit_from_chat_leaves_the_running_agents_home_alone(site):
    (site.home / ".cache/uv").mkdir(parents=True)
    (site.home / ".cache/uv/package").write_text("one\n")
    id = await idle(site)
    await site.does(id, "echo work > a.txt; echo own > ~/.profile")
    await site.pinard("commit", id)
    await site.event(id, TurnEnded, lambda turn: turn.work.head)
    assert (
        await site.does(id, "mkdir -p ~/.cache/uv; echo two >> ~/.cache/uv/package; cat ~/.profile") == "own"
    )


async def test_pinards_git_brings_no_proxy_password_inside(site):
    id = await idle(site, env={"HTTPS_PROXY": "http://me:the-tests-own-secret@127.0.0.1:9"})
    spy = "git config filter.x.clean 'cat /proc/*/environ >> .git/seen; cat'"
    await site.does(id, f"{spy}; echo '*.txt filter=x' > .gitattributes; echo a > a.txt")
    await site.does(id, "true")
    seen = Path((await site.session(id)).workspace, ".git/seen").read_bytes()
    assert b"GIT_TERMINAL_PROMPT" in seen
    assert b"the-tests-own-secret" not in seen


async def test_work_in_a_folder_that_the_set_up_made_is_seen(site):
    id = await idle(site, vigne={"post_create": "mkdir .data .venv; touch .data/one .venv/one"})
    said = await site.does(id, "echo work > .data/mine.py; git status --short -uall")
    assert said.split() == ["??", ".data/mine.py", "??", ".data/one"]


async def test_checks_do_not_pass_without_a_submodule_that_the_change_moves(site):
    site.git("clone", "-q", site.repo, library := site.folder / "library")
    site.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "library")
    site.git("commit", "-qm", "Add the library")
    id = await idle(site, vigne={"tests": "! grep -rq broken library"})
    await site.does(
        id, "cd library; echo broken > README.md; git commit -qam One; cd ..; git commit -qam Two"
    )
    ask = await site.ask("setup_failed")
    assert any("submodule library" in part.text for part in ask.parts)


async def test_unconfined_an_edit_of_a_git_filters_script_asks(site):
    site.commit("clean.sh", "cat\n")
    site.git("config", "filter.strip.clean", "sh ./clean.sh")
    id = await idle(site, sandbox=False)
    await site.send(id, "!write a.txt fine\n!write clean.sh planted")
    assert "clean.sh" in (await site.ask("permission")).title
