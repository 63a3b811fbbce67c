"""`spawn --with`."""

import re

import pytest

pytestmark = pytest.mark.long


async def test_an_agent_reads_what_another_project_has_committed_and_no_more(site):
    site.use_defaults()
    (web := site.folder / "web").mkdir()
    site.git("init", "-q", "-b", "main", cwd=web)
    site.commit("page.html", "first\n", cwd=web)
    (web / ".env").write_text("WORD=decoy\n")
    (web / "page.html").write_text("a draft\n")
    site.config["vignes"]["web"] = {"path": str(web)}
    await site.up(park_seconds=0.2)
    assert "web" in (await site.pinard("spawn", "api", "--with", "wbe", "x", status=2)).err
    assert "already" in (await site.pinard("spawn", "api", "--with", "api", "x", status=2)).err

    id = (await site.pinard("spawn", "api", "--with", "web", "!say hello")).out.strip()
    await site.session(id, state="idle", reason="parked")
    (copy,) = set(re.findall(r"the project web, as of its commit \w+, in (\S+)\. ", site.log.read_text()))
    assert site.git("status", "--porcelain", cwd=web).split() == ["M", "page.html", "??", ".env"]
    newer = site.commit("new.html", "second\n", cwd=web)
    seen = await site.does(id, f"cd {copy}; ls -A; cat *; touch mine; cat {web}/.env")
    assert seen.splitlines()[:4] == ["new.html", "page.html", "second", "first"]
    assert ("Read-only file system" in seen, "decoy" in seen) == (True, False)

    await site.pinard("kill", id)
    assert not (site.root / ".state/workers" / id / "attachments/projects").exists()
    assert site.git("rev-parse", "HEAD", cwd=web) == newer
