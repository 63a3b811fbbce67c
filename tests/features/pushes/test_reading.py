"""What Pinard finds in the commits that it is about to push."""

import hashlib
import os

import pytest

from pinard_core.git import lfs
from pinard_core.git.remote import Remote
from pinard_core.git.runner import Git
from tests.features.pushes.support import KEY, TOKEN
from tests.host.support import Repository
from tests.support.records import a_session


class Work(Repository):
    def __init__(self, folder):
        super().__init__(folder / "repo", folder)
        self.git("update-ref", "refs/pinard/targets/main", "HEAD")
        self.git("checkout", "-qb", "work")

    async def places(self, known=(), given="", cleared=()):
        remote = Remote(a_session(push_url="unused"), Git(self.path, self.env), {})
        contents = await remote.read(self.git("rev-parse", "HEAD"), given, known, cleared)
        return [leak.place for leak in contents.leaks]


@pytest.fixture
def work(tmp_path):
    return Work(tmp_path)


@pytest.mark.parametrize("secret", [TOKEN, KEY, "AKIA" + "2E0A8F3B244C9986", "pinards-own-1"])
async def test_a_secret_is_found_even_if_a_later_commit_removes_it(work, secret):
    work.commit({"é b.txt": f"one\r\ntwo\r\nkey = '{secret}'\r\n"})
    work.commit({"é b.txt": "one\n"})
    assert await work.places(["pinards-own-1"]) == ["é b.txt:3"]


async def test_a_key_is_found_deep_in_a_long_file(work):
    work.commit({"long.txt": "line\n" * 9_999 + KEY, "longer.txt": "line\n" * 25_000 + TOKEN})
    assert await work.places() == ["long.txt:10000", "longer.txt:25001"]


async def test_placeholders_guesses_and_common_words_stop_nothing(work):
    lines = [
        *("password = 'hunter2hunter2'", "postgres://postgres:postgres@localhost", "/etc/ssl/certs"),
        *("AKIAIOSFODNN7EXAMPLE", "ghp_" + "x" * 36, "xoxb-your-bot-token-goes-here", f"a{TOKEN}"),
        "if text.startswith('-----BEGIN RSA " + "PRIVATE KEY-----'):",
    ]
    work.commit({"a.txt": "\n".join(lines)})
    assert await work.places(["postgres", "/etc/ssl/certs", "1", ""]) == []


async def test_only_what_the_forge_lacks_and_nobody_has_cleared_counts(work):
    given = work.commit({"a.txt": f"old = '{TOKEN}'\n"})
    work.commit({"a.txt": f"renamed = '{TOKEN}'\n"})
    work.git("mv", "a.txt", "moved.txt")
    work.git("commit", "-qm", "Move it")
    cleared = work.commit({"b.txt": KEY})
    work.commit({"c.txt": KEY})
    assert await work.places(given=given, cleared=[cleared]) == ["c.txt:1"]


async def test_messages_binaries_and_names_are_read_whatever_the_settings(work):
    for setting in ("diff.noprefix=false", "color.ui=always", "diff.context=9", "log.showSignature=true"):
        work.git("config", *setting.split("="))
    work.commit({".gitattributes": "* -diff\n", "data": f"\0\0\n++ {TOKEN}"})
    work.git("commit", "-q", "--allow-empty", "-m", f"Tidy\n\ncommit abc\ndiff --git a b\n{TOKEN}")
    work.commit({TOKEN: KEY}, at=work.path)
    assert await work.places() == ["data:2", "its message", "its message", "[redacted]:1"]


@pytest.mark.parametrize("others", [["one"], ["one", "two"]])
async def test_a_merge_is_read_for_what_it_adds_itself(work, others):
    for name in others:
        work.git("checkout", "-qb", name, "main")
        work.commit({name: "text\n"})
    work.git("checkout", "-q", "work")
    work.commit({"own.txt": "text\n"})
    work.git("merge", "-q", "--no-commit", *others)
    (work.path / "b.txt").write_text(TOKEN)
    work.git("commit", "-qam", "Merge")
    assert await work.places() == ["b.txt:1"]


async def test_a_secret_that_came_with_the_target_is_not_the_agents(work):
    work.commit({"own.txt": "text\n"})
    work.git("checkout", "-q", "main")
    work.git("update-ref", "refs/pinard/targets/main", work.commit({"b.txt": TOKEN}))
    work.git("checkout", "-q", "work")
    work.git("merge", "-q", "main")
    assert await work.places() == []


async def test_only_plain_files_that_match_their_hash_are_carried_out(work, tmp_path):
    def place(root, text):
        id = hashlib.sha256(text.encode()).hexdigest()
        (root / id[:2] / id[2:4]).mkdir(parents=True)
        return root / id[:2] / id[2:4] / id

    store, outside = tmp_path / "clone/.git/lfs/objects", tmp_path / "outside"
    place(store, "sound").write_text("sound")
    place(store, "claimed").write_text("other")
    os.mkfifo(place(store, "pipe"))
    (decoy := place(outside, "decoy")).write_text("decoy")
    place(store, "decoy").symlink_to(decoy)
    (store / "linked").symlink_to(outside)
    (tmp_path / "other/.git/lfs").mkdir(parents=True)
    (tmp_path / "other/.git/lfs/objects").symlink_to(outside)
    for clone in ("clone", "other"):
        await lfs.carry(tmp_path / clone, Git(work.path, work.env))
    carried = [file.read_text() for file in (work.path / ".git/lfs").rglob("*") if file.is_file()]
    assert carried == ["sound"]
