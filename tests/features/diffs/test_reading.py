"""Diffs from real repositories."""

from datetime import timedelta
from pathlib import Path

import pytest

from pinard_core.config.schema import Vigne
from pinard_core.git.runner import Git
from pinard_core.host.diffs import Comparison, diff
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.forge import Checks, MergeRequest, Pipeline, Snapshot
from pinard_core.model.limits import MB, UNTRACKED_FILE_BYTES
from pinard_core.model.workspaces.diffs import PART_FILES, PART_LINES, Diff, DiffPart, patch_part
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.workspace import WorkspaceContext
from tests.host.support import Repository
from tests.support.records import a_session

SECRET = "hunter2-hunter2"


class Work:
    def __init__(self, folder, plugin):
        self.repo = Repository(folder / "api", folder)
        self.path = folder / "workspace"
        self.session = a_session(workspace=str(self.path), workspace_plugin=plugin)
        self.vigne = Vigne.model_construct(path=self.repo.path)
        context = WorkspaceContext(self.session, self.vigne, Git(self.repo.path, self.repo.env), {}, folder)
        self.workspace = registry.load("workspace", plugin)(context)

    def git(self, *words):
        return self.repo.git(*words, at=self.path)

    def commit(self, files):
        return self.repo.commit(files, at=self.path)

    async def diff(self, **part):
        return await diff(self.repo.env | {"API_TOKEN": SECRET}, self.session, self.vigne, DiffPart(**part))

    async def counts(self, **part):
        return {file.path: (file.kind, file.added, file.removed) for file in (await self.diff(**part)).files}


@pytest.fixture
async def work(tmp_path, request):
    work = Work(tmp_path, getattr(request, "param", "worktree"))
    await work.workspace.create()
    return work


both_plugins = pytest.mark.parametrize("work", ["worktree", "clone"], indirect=True)


@both_plugins
async def test_all_work_shows_against_the_merge_base_and_still_does_after_a_kill(work):
    work.commit({"c.txt": "c\n"})
    work.repo.commit({"theirs.txt": "x\n"})
    work.git("mv", "b.txt", "moved é.txt")
    (work.path / "a.txt").write_text("changed\n")
    (work.path / "new\t*.bin").write_bytes(b"\0\1")
    (work.path / "ignored.local").write_text("x\n")
    index = Path(work.git("rev-parse", "--path-format=absolute", "--git-path", "index"))
    before = index.read_bytes()
    expected = {
        "a.txt": ("changed", 1, 1),
        "c.txt": ("added", 1, 0),
        "moved é.txt": ("renamed", 0, 0),
        "new\t*.bin": ("added", 0, 0),
    }
    assert await work.counts() == expected
    assert index.read_bytes() == before
    lines = (await work.diff(path="a.txt")).lines
    assert [(line.text, line.old, line.new) for line in lines[1:]] == [("-a", 1, 0), ("+changed", 0, 1)]
    assert (await work.diff(path="new\t*.bin")).files[0].binary

    work.session = work.session.but(saved_ref=await work.workspace.remove())
    assert await work.counts() == expected


@pytest.mark.parametrize("how", ["--no-ff", "--squash", "--ff-only"])
async def test_a_merged_session_shows_what_it_brought(work, how):
    work.repo.env["GIT_COMMITTER_DATE"] = (work.session.created_at + timedelta(minutes=1)).isoformat()
    work.commit({"c.txt": "c\n"})
    head = work.commit({"d.txt": "d\n"})
    if how != "--ff-only":
        work.repo.commit({"theirs.txt": "x\n"})
    work.repo.git("merge", how, "--no-commit", head)
    work.repo.git("commit", "--allow-empty", "-qm", "Merge")
    work.repo.commit({"later.txt": "x\n"})
    await work.workspace.remove()
    seen = Snapshot(number=1, state="merged", head=head, pipeline=Pipeline(checks=Checks.NONE))
    work.session = work.session.but(merge_request=MergeRequest(seen=seen))
    assert list(await work.counts()) == ["c.txt", "d.txt"]


async def test_two_commits_and_what_is_not_there(work):
    first, second = work.commit({"c.txt": "c\n"}), work.commit({"d.txt": "d\n"})
    assert list(await work.counts(base=first, head=second)) == ["d.txt"]
    with pytest.raises(Refused, match="no commit 1234567"):
        await work.diff(base="1234567")
    with pytest.raises(UsageError, match="not among"):
        await work.diff(path="../api/a.txt")
    work.session = a_session("api--api-queued")
    assert await work.diff() == Diff()


async def test_nothing_of_the_repository_runs_and_secrets_are_hidden(work, tmp_path):
    for key in ("diff.x.command", "diff.x.textconv", "diff.external", "filter.x.clean", "filter.y.process"):
        work.git("config", key, f"touch {tmp_path}/ran; cat")
    work.git("config", "filter.x.required", "true")
    (work.path / ".gitattributes").write_text("a.txt diff=x filter=x\nb.txt filter=y\n")
    (work.path / "a.txt").write_text(f"{'x' * 1990}{SECRET}{'y' * 50}\n")
    (work.path / "b.txt").write_text("other\n")
    work.git("init", "-q", "nested")
    patch = (await work.diff(path="a.txt")).patch
    assert "x[redac" in patch and "hunter" not in patch
    assert not (tmp_path / "ran").exists()


async def test_a_file_that_became_a_folder_shows_alone(work):
    (work.path / "a.txt").unlink()
    (work.path / "a.txt").mkdir()
    (work.path / "a.txt/inner").write_text("something else\n")
    assert (await work.diff(path="a.txt")).patch == "@@ -1 +0,0 @@\n-a"


async def test_parts_are_bounded_and_of_one_moment(work):
    (work.path / "big.txt").write_text("".join(f"{n}\n" for n in range(2 * PART_LINES)))
    for n in range(PART_FILES):
        (work.path / f"f{n}").write_text(f"{n}\n")
    listed = await work.diff()
    (work.path / "big.txt").write_text("rewritten\n")
    moment = {"base": listed.base, "head": listed.head}
    rest = await work.diff(start=listed.next, **moment)
    assert (len(listed.files), len(rest.files), rest.next) == (PART_FILES, 1, None)
    texts, start = [], 0
    while start is not None:
        part = await work.diff(path="big.txt", start=start, **moment)
        assert len(part.lines) <= PART_LINES
        texts, start = texts + [line.text for line in part.lines], part.next
    assert texts[1:] == [f"+{n}" for n in range(2 * PART_LINES)]


def test_the_costliest_part_fits_the_bus():
    part = patch_part(Diff(), "@@ -0,0 +1,2000 @@\n" + f"+{chr(1) * 3000}\n" * 2000, 0, str)
    assert part.next and len(Result(text=part.model_dump_json()).encode()) < 0.9 * MB


@pytest.fixture
def comparisons(work, tmp_path):
    """Counts the runs of `git diff-tree` so far."""
    trace = tmp_path / "trace"
    (tmp_path / ".gitconfig").write_text(f"[trace2]\nnormalTarget = {trace}\n")
    return lambda: trace.read_text().count("cmd_name diff-tree")


async def test_a_long_list_is_not_worked_out_again_for_each_part(work, comparisons):
    for number in range(7):
        (work.path / f"{number}.txt").write_text(f"{number}\n")
    part = await work.diff(most_files=2)
    files = part.files
    while part.next:
        part = await work.diff(base=part.base, head=part.head, start=part.next, most_files=2)
        files += part.files
    assert [file.path for file in files] == [f"{number}.txt" for number in range(7)]
    # The first part is read in the workspace, and the rest in the project's repository.
    assert comparisons() == 2


async def test_a_large_untracked_file_is_listed_and_not_copied_into_git(work):
    (large := work.path / "dump é.sql").write_text("x\n" * UNTRACKED_FILE_BYTES)
    assert [(file.path, file.kind, file.binary) for file in (await work.diff()).files] == [
        (large.name, "added", True)
    ]
    assert work.git("hash-object", large) not in work.git("cat-file", "--batch-all-objects", "--batch-check")


async def test_a_merge_cards_patches_take_one_run_of_git_and_each_is_its_files_own(work, comparisons):
    base = work.commit({"link": "plain\n", "folder": "file\n", "old": "same\n" * 20})
    work.git("rm", "-q", "link", "folder", "old")
    (work.path / "link").symlink_to("a.txt")
    (work.path / "folder").mkdir()
    work.git("add", "link")
    odd = {'a "b"\n*.txt': "diff --git a/x b/x\n", "folder/empty": "", "folder/in": "in\n"}
    head = work.commit({"new": "same\n" * 20 + "more\n", "a.txt": "no end"} | odd)
    comparison = Comparison(Git(work.path, work.repo.env), {}, base, head)
    patches, unread = await comparison.patches(await comparison.files(), 100, 100)
    assert (len(patches), unread, comparisons()) == (6, [], 2)
    for path, lines in patches.items():
        assert tuple(lines) == (await work.diff(base=base, head=head, path=path)).lines
