"""A user whose git signs commits. Each key and each key agent is the test's own."""

import subprocess
import tempfile

import pytest

from pinard_core.git import signing
from pinard_core.git.runner import Git
from tests.features.pushes.support import as_the_user
from tests.features.undo.turns import turn
from tests.host.support import Repository
from tests.support.site import eventually

FACTS = "--format=%T %an %ae %ad %cn %ce %cd %B"


def run(env, *argv):
    return subprocess.run(argv, env=env, check=True, capture_output=True, text=True).stdout


def sign_by_ssh(git, env, key):
    run(env, "ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key)
    public = key.with_suffix(".pub").read_text().strip()
    key.with_name("signers").write_text(f"* {public}\n")
    git("config", "--global", "gpg.format", "ssh")
    git("config", "--global", "gpg.ssh.allowedSignersFile", str(key.with_name("signers")))
    return public


@pytest.fixture(params=["ssh", "gpg"])
def repo(request, tmp_path):
    repo = Repository(tmp_path / "repo", tmp_path)
    if request.param == "ssh":
        sign_by_ssh(repo.git, repo.env, tmp_path / "key")
        repo.git("config", "user.signingKey", tmp_path / "key")
        yield repo
        return
    # A socket's path is limited to about 100 bytes.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        repo.env["GNUPGHOME"] = home
        run(repo.env, "gpg", "--batch", "--passphrase=", "--quick-gen-key", "dev@example.com", "ed25519")
        repo.git("config", "user.signingKey", "dev@example.com")
        yield repo
        run(repo.env, "gpgconf", "--kill", "all")


async def test_new_commits_are_signed_once_and_nothing_else_about_them_changes(repo):
    git, base = Git(repo.path, repo.env), repo.git("rev-parse", "HEAD")
    repo.git("checkout", "-qb", "work")
    message = "Sujet é\n\n# kept\ngpgsig no\nparent none\n"
    repo.git("commit", "--allow-empty", "--author=Zoë <z@example.com>", "--date=@86400 +0530", "-m", message)
    repo.git("checkout", "-q", "main")
    theirs = repo.commit({"b.txt": "theirs\n"})
    repo.git("checkout", "-q", "work")
    repo.git("merge", "-q", "main")
    tip = repo.git("rev-parse", "HEAD")

    signed = await signing.signed(git, tip, ["main"])
    assert repo.git("log", "--format=%G?", f"main..{signed}").split() == ["G", "G"]
    assert repo.git("log", FACTS, f"main..{signed}") == repo.git("log", FACTS, f"main..{tip}")
    assert repo.git("rev-parse", f"{signed}^2", f"{signed}^^").split() == [theirs, base]
    assert await signing.signed(git, signed, ["main"]) == signed


@pytest.mark.long
@pytest.mark.parametrize("confined", [True, False])
async def test_what_lands_is_signed_through_ssh_agent_which_the_agent_cannot_reach(site, confined):
    as_the_user(site)
    socket, key = site._sockets / "agent", site.folder / "key"
    site.env["SSH_AUTH_SOCK"] = str(socket)
    site.git("config", "--global", "user.signingKey", f"key::{sign_by_ssh(site.git, site.env, key)}")
    site.git("config", "--global", "commit.gpgsign", "true")
    if confined:
        site.use_defaults()
    with subprocess.Popen(["ssh-agent", "-Da", socket], env=site.env, stdout=subprocess.DEVNULL) as keys:
        try:
            await eventually(socket.exists)
            await site.up()
            id = await site.spawn("!do touch a; git add a; git commit -qm One\n!commit b.txt two")
            session = await site.session(id, last_turn="finished")
            assert "signing failed" in session.work.push_error and not session.work.head

            run(site.env, "ssh-add", key)
            await turn(site, id, "Try again")
            ask = await site.ask("needs_approval")
            assert await site.does(id, "git status -s; git rev-parse HEAD") == ask.about["commit"]
            if confined:
                assert "No such file" in await site.does(
                    id, f"SSH_AUTH_SOCK={socket} ssh-add -l; ls {socket}"
                )

            run(site.env, "ssh-add", "-D")
            await site.decide(ask, "approve")
            again = await site.ask("needs_approval", lambda other: other.id != ask.id)
            assert "signing failed" in again.parts[0].text
            await turn(site, id, "!commit c.txt three")
            if not confined:
                # The forge sees a worktree's branch at once, and must not offer the unsigned commit.
                await site.closed(again)
                assert not site.asks()
            run(site.env, "ssh-add", key)
            head = (await turn(site, id, "Once more")).work.head
            await site.decide(
                await site.ask("needs_approval", lambda a: a.about["commit"] == head), "approve"
            )
            await site.session(id, state="done")
        finally:
            keys.terminate()
    assert site.git("log", "--format=%G?", "main^..main").split() == ["G"] * 4
