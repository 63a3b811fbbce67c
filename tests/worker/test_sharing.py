"""Files that an agent shows to people. Every file that must stay unread is the test's own decoy."""

import json
import os
import sys
import threading
from pathlib import Path

import pytest

from pinard_core.model.errors import Refused
from pinard_core.model.events import Answer, FileShared
from pinard_core.model.limits import ATTACHMENT_BYTES
from pinard_core.worker.sharing import folders
from pinard_core.worker.sharing.links import Link, links_in, without_links
from tests.standins import puppet


async def shared(rig):
    return {event.file.name: await rig.bus.get_file(event.file) for event in rig.all("file_shared")}


@pytest.mark.parametrize(
    ("said", "links", "shown"),
    [
        ("See ![the page](shot.png).", [Link("shot.png", "the page", True)], "See the page (`shot.png`)."),
        ("[a b.csv](</w/a b.csv>)", [Link("/w/a b.csv", "a b.csv")], "`a b.csv`"),
        ('[it](file:///w/a%20(1).csv "CSV")', [Link("/w/a (1).csv", "it")], "it (`a (1).csv`)"),
        ("[`app.py`](/w/src/app.py:12)", [Link("/w/src/app.py", "app.py", lines=":12")], "`src/app.py:12`"),
        ("[app.py](app.py:3)", [Link("app.py", "app.py", lines=":3")], "`app.py:3`"),
        *(
            (text, [], text)
            for text in (
                "[docs](https://example.com/a.png) [top](#a.b) [me](mailto:a@example.com)",
                "`![a](b.png)` and rows[0](a.b)",
                "```\n![a](b.png)\n```",
            )
        ),
    ],
)
def test_a_link_to_a_file_is_found_and_shown_as_its_name(said, links, shown):
    assert (links_in(said), without_links(said, "/w")) == (links, shown)


async def test_an_image_and_a_linked_file_that_the_agent_made_are_uploaded(rig):
    (rig.workspace / "app.py").write_text("old")
    rig.git("add", "app.py")
    rig.git("commit", "-qm", "App")
    rig.git("branch", "-f", "main")
    (rig.workspace / "settings.local").write_text("what the set-up made")
    await rig.start(secrets=("hunter2-hunter2",))
    ended = await rig.turn(
        "!do echo a,hunter2-hunter2 > report.csv; echo new > app.py; echo log > $TMPDIR/run.log\n!image\n"
        "!say [The figures](report.csv), [again](./report.csv), [app.py](app.py), [it](settings.local)\n"
        '!do echo "[run.log]($TMPDIR/run.log)"'
    )

    assert await shared(rig) == {
        "image.png": puppet.PNG,
        "report.csv": b"a,[redacted]\n",
        "run.log": b"log\n",
    }
    [answer], (image, report, _) = rig.all("agent_answer"), rig.all("file_shared")
    assert answer.text.startswith("The figures (`report.csv`), again (`./report.csv`), `app.py`, it (")
    assert "not shared" not in answer.text
    assert answer.seq < image.seq < ended.seq
    assert (image.file.media_type, report.caption) == ("image/png", "The figures")
    assert not (await rig.turn("!image")).no_answer


async def test_a_link_to_an_ignored_file_or_into_a_dotted_folder_uploads_nothing(rig):
    (rig.workspace / ".gitignore").write_text("secrets.yml\n")
    await rig.start()
    await rig.turn(
        "!do mkdir .aws; echo one > .aws/credentials; echo two > secrets.yml; echo three > notes.txt\n"
        "!say I edited [these](secrets.yml), [those](.aws/credentials) and [my notes](notes.txt)"
    )
    assert await shared(rig) == {"notes.txt": b"three\n"}


async def test_what_lies_elsewhere_or_is_over_a_limit_is_named_and_left_out(rig):
    (decoy := rig.root / "decoy.png").write_text("secret")
    (rig.workspace / "link.png").symlink_to(decoy)
    (rig.workspace / "up").symlink_to(rig.root)
    os.mkfifo(rig.workspace / "pipe.png")
    with (rig.workspace / "huge.png").open("wb") as huge:
        huge.truncate(ATTACHMENT_BYTES + 1)
    why = {
        str(decoy): "it is outside",
        "../decoy.png": "it is outside",
        "link.png": "it is a link",
        "up/decoy.png": "it is a link",
        "pipe.png": "it is not a regular file",
        "huge.png": "it is over the limit of 20 MB",
        "gone.png": "there is no such file",
    }
    await rig.start()
    await rig.turn("!say " + " ".join(f"![]({name})" for name in why))
    said = rig.all("agent_answer")[0].text
    assert [name for name, cause in why.items() if f"`{name}` was not shared: {cause}" not in said] == []
    assert not rig.all("file_shared")

    for number in range(11):
        (rig.workspace / f"{number}.png").write_text(str(number))
    tool = '!tool share {"path": "0.png", "caption": "Before"}\n!tool share {"path": "link.png"}\n'
    await rig.turn(tool + "!say " + " ".join(f"![]({number}.png)" for number in range(11)))
    said = rig.all("agent_answer")[1].text
    assert said.startswith("share: Shared.\nshare failed: `link.png` was not shared: it is a link")
    assert said.endswith("\n\n`10.png` was not shared: the limit is 10 files in a turn.")
    assert [event.caption for event in rig.all("file_shared")] == ["Before", *[""] * 9]


async def test_each_kind_of_content_in_the_protocol_reaches_people(rig):
    (rig.workspace / "a.txt").write_text("older than the agent")
    contents = [
        {"type": "resource", "resource": {"uri": "file:///x/notes.md", "text": "# Notes"}},
        {"type": "resource_link", "uri": f"file://{rig.workspace}/a.txt", "name": "a.txt"},
        {"type": "image", "mimeType": "image/jpeg", "data": "A"},
    ]
    updates = [{"sessionUpdate": "agent_message_chunk", "content": content} for content in contents]
    script = [sys.executable, str(Path(__file__).with_name("acp_script.py")), str(rig.log)]
    await rig.start(profile={"command": script})
    await rig.turn(
        json.dumps([{"method": "session/update", "params": {"sessionId": "s", "update": u}} for u in updates])
    )
    assert await shared(rig) == {"notes.md": b"# Notes"}
    assert rig.all("agent_answer")[0].text.split("\n\n") == [
        " `a.txt` ",
        "`image.jpg` was not shared: its data is damaged.",
    ]


def test_a_folder_that_is_swapped_for_a_link_meanwhile_leads_nowhere(tmp_path):
    own, outside = tmp_path / "own", tmp_path / "outside"
    for folder, text in ((own / "real", "mine"), (outside, "decoy")):
        folder.mkdir(parents=True)
        (folder / "file").write_text(text)
    (own / "link").symlink_to(outside)
    done, seen = threading.Event(), []

    def swap():
        while not done.is_set():
            for name in ("real", "link"):
                (own / name).rename(own / "sub")
                (own / "sub").rename(own / name)

    (swapper := threading.Thread(target=swap)).start()
    try:
        while len(seen) < 2000 or b"mine" not in seen:
            try:
                seen.append(folders.read(own / "sub/file", [folders.Folder(own, own)]))
            except Refused:
                seen.append(None)
    finally:
        done.set()
        swapper.join()
    assert b"decoy" not in seen


@pytest.mark.long
async def test_a_confined_agent_shares_from_its_own_tmp_and_never_from_the_machines(site):
    (decoy := site.folder / "decoy.png").write_text("secret")
    site.use_defaults()
    await site.up()
    id = await site.spawn(
        f"!do echo shot > /tmp/shot.png; ln -s {decoy} /tmp/link.png; pinard report share /tmp/shot.png\n"
        f"!say ![](/tmp/link.png) ![]({decoy})"
    )
    assert (await site.event(id, Answer)).text.count("was not shared") == 2
    [event] = await site.events(id, FileShared)
    assert await site.bus.get_file(event.file) == b"shot\n"
