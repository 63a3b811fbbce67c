"""What a reviewer asks of real repositories: what is new, what became of a line, and many patches at once."""

import pytest

from pinard_core.config.schema import Vigne
from pinard_core.host.diffs import diff
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused
from pinard_core.model.limits import MB
from pinard_core.model.workspaces.diffs import DiffPart, Place
from tests.host.support import Repository
from tests.support.records import a_session

LINES = [f"line {number}\n" for number in range(1, 41)]


class Work:
    def __init__(self, folder):
        self.repo, self.path = Repository(folder / "api", folder), folder / "workspace"
        self.repo.commit({"long.txt": "".join(LINES)})
        self.repo.git("worktree", "add", "-qb", "work", str(self.path))

    def git(self, *words):
        return self.repo.git(*words, at=self.path)

    def commit(self, files):
        return self.repo.commit(files, at=self.path)

    async def diff(self, **part):
        session, vigne = a_session(workspace=str(self.path)), Vigne.model_construct(path=self.repo.path)
        return await diff(self.repo.env | {"API_TOKEN": "hunter2-hunter2"}, session, vigne, DiffPart(**part))


@pytest.fixture
def work(tmp_path):
    return Work(tmp_path)


@pytest.mark.parametrize("update", [("status",), ("rebase", "main"), ("merge", "--no-edit", "main")])
async def test_what_is_new_leaves_out_the_targets_changes(work, update):
    seen = work.commit({"mine.txt": "one\n", "same.txt": "same\n"})
    work.repo.commit({"theirs.txt": "x\n"})
    work.git(*update)
    head = work.commit({"mine.txt": "one\ntwo\n"})
    new = await work.diff(head=head, since=seen)
    assert [file.path for file in new.files] == ["mine.txt"]
    (patch,) = (await work.diff(base=new.base, head=head, since=seen, paths=["mine.txt"])).patches
    assert [line.text for line in patch.lines[1:]] == [" one", "+two"]


async def test_work_that_a_force_push_dropped_is_new_too(work):
    seen = work.commit({"dropped.txt": "x\n"})
    work.git("reset", "--hard", "main")
    new = await work.diff(head=work.commit({"other.txt": "y\n"}), since=seen)
    assert [(file.path, file.kind) for file in new.files] == [
        ("dropped.txt", "removed"),
        ("other.txt", "added"),
    ]


async def test_it_says_when_it_cannot_tell_what_is_new(work):
    seen = work.commit({"a.txt": "mine\n"})
    work.git("reset", "--hard", work.repo.commit({"a.txt": "theirs\n"}))
    head = work.commit({"a.txt": "both\n"})
    with pytest.raises(Refused, match="could not be put there"):
        await work.diff(head=head, since=seen)
    with pytest.raises(Refused, match="no commit 1234567"):
        await work.diff(head=head, since="1234567")


async def test_lines_are_followed_through_edits_and_a_rename(work):
    base = work.commit({"gone.txt": "x\n", "bytes.txt": "text\n"})
    work.git("mv", "long.txt", "moved.txt")
    work.git("rm", "gone.txt")
    edited = [*LINES[:9], "new\n", "new\n", *LINES[9:19], "rewritten\n", *LINES[20:29], *LINES[30:]]
    head = work.commit({"moved.txt": "".join(edited), "bytes.txt": "\0"})
    lines = [("long.txt", number) for number in range(1, 41)] + [
        ("gone.txt", 1),
        ("bytes.txt", 1),
        ("a.txt", 1),
    ]
    places = [Place(path=path, line=line) for path, line in lines]
    moved = [
        Place(path="moved.txt", line=edited.index(text) + 1) if text in edited else None for text in LINES
    ]
    assert list((await work.diff(base=base, head=head, places=places)).places) == [
        *moved,
        None,
        None,
        places[-1],
    ]


async def test_patches_come_together_as_far_as_they_fit_a_message(work):
    wide = ("\x01" * 1900 + "\n") * 60
    files = {"key.txt": "hunter2-hunter2\n", "small.txt": "x\n", "wide.txt": wide, "wider.txt": wide}
    head = work.commit(files)
    first = await work.diff(head=head, paths=list(files))
    assert [patch.lines[-1].text for patch in first.patches] == ["+[redacted]", "+x"]
    second = await work.diff(head=head, paths=["wide.txt", "wider.txt"])
    assert [patch.files[0].path for patch in second.patches] == ["wide.txt"]
    assert len(Result(text=second.model_dump_json()).encode()) < MB


async def test_a_whole_file_has_the_lines_far_from_its_change(work):
    head = work.commit({"long.txt": "".join(LINES) + "more\n"})
    assert (await work.diff(head=head, path="long.txt")).line_count == 5
    assert (await work.diff(head=head, path="long.txt", whole_file=True)).line_count == 42


async def test_a_commit_that_the_agents_clone_lacks_is_read_from_the_project(work, tmp_path):
    work.repo.git("clone", "-q", "--no-local", ".", str(tmp_path / "clone"))
    theirs = work.commit({"theirs.txt": "x\n"})
    work.path = tmp_path / "clone"
    assert [file.path for file in (await work.diff(head=theirs)).files] == ["theirs.txt"]
