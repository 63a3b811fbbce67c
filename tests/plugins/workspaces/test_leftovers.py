"""What a trial's leftovers keep out of commits, and what they do not."""

from pinard_core.git.runner import Git
from pinard_core.plugins.workspaces.preparation import exclude, leftovers


def make(repo, *names):
    for name in names:
        (repo.path / name).parent.mkdir(parents=True, exist_ok=True)
        (repo.path / name).write_text("made\n")


async def test_a_later_file_beside_a_leftover_is_committed_unless_it_is_a_builds_output(repo):
    git = Git(repo.path, repo.env)
    make(repo, "run.log", "fixtures/made [1].json", "target/one.xml", *(f"out/{n}" for n in range(101)))
    await exclude(git, await leftovers(git))
    assert repo.git("status", "--porcelain") == ""
    make(repo, "fixtures/mine.json", "target/two.xml", "out/more")
    assert repo.git("status", "--porcelain", "-uall") == "?? fixtures/mine.json"
