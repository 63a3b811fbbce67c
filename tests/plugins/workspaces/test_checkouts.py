"""A checkout of Pinard's has what a normal one has, confined or not."""

import contextlib
import shutil

import pytest

from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git import worktrees
from pinard_core.git.runner import Git
from pinard_core.plugins.workspaces.checkout import Checkout
from pinard_core.plugins.workspaces.for_checks import throwaway
from pinard_core.plugins.workspaces.source import Source
from pinard_core.plugins.workspaces.submodules import resolved
from pinard_core.sandbox.command import confined as within
from pinard_core.system.processes import run
from tests.host.support import Repository

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


@pytest.fixture(params=["worktree", "separate", pytest.param("confined", marks=needs_bubblewrap)])
def form(request):
    return request.param


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    (folder / ".gitconfig").write_text(
        '[protocol "file"]\nallow = always\n[user]\nname = U\nemail = u@x.invalid\n'
    )
    return folder


@pytest.fixture
def repo(tmp_path, home):
    return Repository(tmp_path / "my repo", home)


@pytest.fixture
def checked_out(repo, tmp_path, form):
    @contextlib.asynccontextmanager
    async def worktree(path=repo.path):
        git = Git(path, repo.env)
        made = Checkout(await Source.read(git), git.at(tmp_path / "worktrees/one"), separate=False)
        await made.make(commit := await git.commit_of("main"), commit)
        yield made
        await worktrees.discard(git, made.path)

    if form == "worktree":
        return worktree
    vignoble = Vignoble(tmp_path / "vignoble")
    vars(vignoble)["env"] = repo.env
    return lambda path=repo.path: throwaway(vignoble, Vigne(path=path), "main", confined=form == "confined")


async def shell(made, command):
    argv = within(made.git.sandbox, ["sh", "-c", command])
    return await run(argv, cwd=made.path, env=made.git.env, within=60, interleave=True)


async def does(made, command):
    finished = await shell(made, command)
    assert finished.code == 0, finished.output
    return finished.output.strip()


def cloned(repo, *options):
    path = repo.path.with_name("clone")
    repo.git("clone", "-q", *options, repo.path.as_uri(), path)
    return path


def with_submodules(repo, home):
    """`libs/outer`, by a relative address, which has `inner`."""
    outer, inner = (Repository(repo.path.with_name(name), home) for name in ("outer", "inner"))
    inner.commit({"deep.txt": "deep\n"})
    for parent, url, path in ((outer, inner.path, "inner"), (repo, "../outer", "libs/outer")):
        parent.git("submodule", "add", "-q", url, path)
        parent.git("commit", "-qm", "Add a submodule")
    return outer


async def test_it_leaves_nothing_behind(repo, checked_out):
    async with checked_out() as made:
        assert (await does(made, "cat a.txt; git status --porcelain"), made.gaps) == ("a", [])
    assert (list(made.path.parent.glob("*")), repo.worktrees()) == ([], 1)


@pytest.mark.parametrize("users", ["has them", "never fetched them"])
async def test_a_submodules_file_is_present(repo, home, checked_out, users):
    outer, path = with_submodules(repo, home), repo.path
    if users == "has them":
        repo.git("submodule", "update", "-q", "--init", "--recursive")
        shutil.rmtree(outer.path)
    else:
        path = cloned(repo)
    async with checked_out(path) as made:
        assert made.gaps == []
        await does(made, "git submodule update -q --init --recursive")
        assert await does(made, "cat libs/outer/inner/deep.txt; git status --porcelain") == "deep"


async def test_a_submodule_that_cannot_be_had_is_named(repo, home, checked_out):
    shutil.rmtree(with_submodules(repo, home).path)
    async with checked_out(cloned(repo)) as made:
        [gap] = made.gaps
        assert "libs/outer" in gap and "does not appear to be a git repository" in gap


async def test_no_address_that_an_agent_wrote_is_fetched(repo, home, checked_out):
    with_submodules(repo, home)
    private, path = Repository(repo.path.with_name("private"), home), cloned(repo)
    pin = private.commit({"decoy.txt": "decoy\n"})
    async with checked_out(path) as made:
        repo.git("switch", "-qc", "agents", at=path)
        for name in ("libs/outer", "added"):
            for key, value in (("url", private.path), ("path", name)):
                repo.git("config", "-f", ".gitmodules", f"submodule.{name}.{key}", value, at=path)
            repo.git("update-index", "--add", "--cacheinfo", f"160000,{pin},{name}", at=path)
        theirs = repo.commit({".gitmodules": (path / ".gitmodules").read_text()}, at=path)
        await made.move(theirs, repo.git("rev-parse", "main", at=path))
        assert (len(made.gaps), list(made.path.rglob("decoy.txt"))) == (2, [])


@pytest.mark.parametrize(
    ("url", "parent", "whole"),
    [
        ("../lib.git", "https://forge.invalid/team/app.git/", "https://forge.invalid/team/lib.git"),
        ("../../other/lib", "git@forge.invalid:team/app", "git@forge.invalid:other/lib"),
        ("./lib", "/srv/app", "/srv/app/lib"),
    ],
)
def test_a_relative_address_follows_the_parents(url, parent, whole):
    assert resolved(url, parent) == whole


@pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none", "--filter=tree:0", "--shared"])
async def test_a_partial_or_shallow_clone_works(repo, checked_out, form, kind):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit({"a.txt": "second\n"})
    path = repo.path.with_name("clone")
    repo.git(
        "clone", "-q", "--no-checkout", kind, repo.path if kind == "--shared" else repo.path.as_uri(), path
    )
    async with checked_out(path) as made:
        await does(made, "echo new > new.txt && git add -A && git commit -qm New && git gc -q")
        assert await does(made, "cat a.txt; git log -2 --format=%s") == "second\nNew\nChange a.txt"
        assert len(made.gaps) == ("filter" in kind and form != "worktree")


@needs_lfs
@pytest.mark.parametrize("object_is", ["here", "on the server", "lost"])
async def test_lfs_files_have_their_content_or_are_named(repo, checked_out, object_is):
    repo.git("lfs", "install")
    repo.commit({".gitattributes": "*.bin filter=lfs -text\n", "big.bin": "content\n"})
    path = cloned(repo)
    for each in {"here": [repo.path], "on the server": [path], "lost": [path, repo.path]}[object_is]:
        shutil.rmtree(each / ".git/lfs/objects")
    async with checked_out(path) as made:
        text = await does(made, "cat big.bin; git status --porcelain")
        if object_is == "lost":
            assert "git-lfs" in text and "LFS" in made.gaps[0]
        else:
            assert (text, made.gaps) == ("content", [])


async def test_filters_line_ends_attributes_excludes_and_tags_are_the_users(repo, home, checked_out):
    repo.commit({"loud.up": "quiet\n"})
    repo.git("tag", "-am", "One", "v1")
    repo.git("config", "--global", "core.autocrlf", "true")
    repo.git("config", "filter.up.smudge", 'tr "a-z" A-Z')
    repo.git("config", "filter.up.clean", "tr A-Z a-z")
    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/attributes").write_text("*.up filter=up -text\n")
    (home / "ignored").write_text("*.swp\n")
    repo.git("config", "--global", "core.excludesFile", "~/ignored")
    (repo.path / ".git/info/exclude").write_text("notes\n")
    async with checked_out() as made:
        assert [(made.path / name).read_bytes() for name in ("a.txt", "loud.up")] == [b"a\r\n", b"QUIET\n"]
        assert await does(made, "touch notes a.swp loud.up; git status --porcelain; git describe") == "v1"


@needs_bubblewrap
@pytest.mark.parametrize("form", ["confined"])
class TestConfined:
    @pytest.mark.parametrize("required", ["true", "false"])
    async def test_a_filter_runs_inside_and_its_failure_is_named(self, repo, home, checked_out, required):
        repo.commit({".gitattributes": "a.txt filter=secret\n"})
        (home / "key").write_text("decoy")
        repo.git("config", "filter.secret.smudge", f"cat {home}/key")
        repo.git("config", "filter.secret.required", required)
        async with checked_out() as made:
            assert await does(made, "cat a.txt; git status --porcelain") == "a"
            assert "filter" in made.gaps[0]

    async def test_it_commits_as_the_user_with_no_credential_or_key(self, repo, checked_out):
        for key in ("user.signingKey", "http.extraHeader", "credential.helper", "remote.origin.url"):
            repo.git("config", key, "decoy")
        repo.git("config", "commit.gpgSign", "true")
        async with checked_out() as made:
            assert await does(made, "git commit -q --allow-empty -m New; git log -1 --format=%an%s") == "UNew"
            assert "decoy" not in await does(made, "git config --list")

    async def test_it_cannot_harm_the_users_objects_nor_lose_them_to_a_prune(self, repo, checked_out):
        repo.commit({"c.txt": "c\n"})
        async with checked_out() as made:
            objects = '$(find "$(cat .git/objects/info/alternates)" -type f)'
            spoiling = await shell(made, f'for f in {objects}; do chmod +w "$f"; echo x > "$f"; done')
            assert "Read-only" in spoiling.output
            repo.git("fsck", "--full")
            repo.git("reset", "-q", "--hard", "HEAD^")
            repo.git("reflog", "expire", "--expire=now", "--all")
            repo.git("gc", "-q", "--prune=now")
            assert await does(made, "git show HEAD:c.txt") == "c"


@pytest.mark.parametrize("kept", [".git/hooks", "husky", "elsewhere"])
async def test_the_repositorys_commit_hook_runs(repo, home, checked_out, kept):
    folder = {"husky": repo.path / ".husky/_", "elsewhere": home / "hooks"}.get(kept, repo.path / kept)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "pre-commit").write_text("#!/bin/sh\necho The hook refuses; exit 1\n")
    (folder / "pre-commit").chmod(0o755)
    (folder / ".gitignore").write_text("*\n")
    if kept != ".git/hooks":
        repo.git("config", "core.hooksPath", ".husky/_" if kept == "husky" else "~/hooks")
    async with checked_out() as made:
        refusal = await shell(made, "git status --porcelain; git commit --allow-empty -m New")
        assert (refusal.code, refusal.output) == (1, "The hook refuses\n")
