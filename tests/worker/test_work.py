"""What a turn leaves in git."""

from pathlib import Path

from pinard_core.git.checkpoints import checkpoints_of


async def test_commits_are_reported_and_feedback_about_an_old_one_is_dropped(rig):
    await rig.start()
    old = (await rig.turn("!commit a.txt one")).work
    assert (old.head, old.subject) == (rig.git("rev-parse", "HEAD"), "Write a.txt")
    assert (await rig.turn("!write é.txt two")).work == old.but(uncommitted=("é.txt",))
    new = (await rig.turn("--Keep $(all)", type="commit")).work
    assert (new.head, new.subject, new.uncommitted) == (rig.git("rev-parse", "HEAD"), "--Keep $(all)", ())

    stale = await rig.send("Old failure", type="pipeline_failed", commit=old.head)
    rig.git("branch", "-f", "main", "HEAD")
    assert (await rig.turn("New failure", type="pipeline_failed", commit=new.head)).work == new
    assert rig.prompts[2:] == ["New failure"]
    assert [receipt.status for receipt in rig.all("receipt") if receipt.message == stale] == ["dropped"]

    renamed = (await rig.turn("!do git branch -m other\n!commit b.txt x")).work
    assert (renamed.head, renamed.push_error) == (rig.git("rev-parse", rig.session.branch), "")
    await rig.turn("Go on")
    assert "back on" in rig.calls("session/prompt")[-1]["prompt"][0]["text"]


async def test_a_head_is_reported_only_once_pushed_and_nobody_elses_push_is_overwritten(rig):
    remote, branch = rig.root / "remote.git", rig.session.branch
    rig.session = rig.session.but(push_url=str(remote))
    await rig.start()
    failed = (await rig.turn("!commit a.txt one")).work
    assert failed.head == ""
    assert "remote.git" in failed.push_error

    rig.git("init", "-q", "--bare", remote)
    pushed = (await rig.turn("Try again")).work
    assert (pushed.push_error, rig.git("ls-remote", remote).split()) == (
        "",
        [pushed.head, f"refs/heads/{branch}"],
    )
    rig.git("commit", "-q", "--amend", "-m", "Reworded")
    rewritten = (await rig.turn("Again")).work
    assert rig.git("-C", remote, "rev-parse", branch) == rewritten.head != pushed.head

    theirs = rig.git("commit-tree", "-p", "HEAD", "-m", "Theirs", "HEAD^{tree}")
    rig.git("push", "-q", remote, f"{theirs}:refs/heads/{branch}")
    rig.git("commit", "-q", "--amend", "-m", "Reworded again")
    refused = (await rig.turn("Again")).work
    assert (refused.head, rig.git("-C", remote, "rev-parse", branch)) == (rewritten.head, theirs)
    assert refused.push_problem == "diverged" and theirs in refused.push_error


async def test_a_checkpoint_follows_every_change_and_no_turn_of_talk(rig):
    async def after(text):
        work = (await rig.turn(text)).work
        return len(rig.git("for-each-ref", checkpoints_of(rig.session.id)).splitlines()), work.uncommitted

    await rig.start()
    assert await after("Hello") == (1, ())
    assert await after("!commit a.txt one") == (2, ())
    assert await after("Hello") == (2, ())
    (Path(rig.session.workspace) / "# a b.txt").write_text("new")
    assert await after("!write a.txt two") == (3, ("a.txt", "# a b.txt"))
    assert await after("!do git stash -qu") == (4, ())
    # `git status` shows nothing of this merge.
    rig.git("merge", "-q", "-s", "ours", "--no-commit", "stash")
    assert await after("Hello") == (5, ())
