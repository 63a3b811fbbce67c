import json

import pytest

from pinard_core.client.records import open_store
from pinard_core.config.vignoble import Vignoble
from pinard_core.daemon.records import Alerted
from tests.support.site import eventually

BINARY = bytes(range(255, -1, -1))


def _entry(**fields):
    whole = {"format": 1, "id": "1", "records": [], "outgoing": [], "audits": []}
    return json.dumps(whole | fields).encode()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        BINARY,
        bytes(4096),
        b'{"format": 1, "id": "1", "rec',
        b"[]",
        _entry(records=[["sessions", {"id": "x"}]]),
        _entry(records=[["alerts", {"texts": {"half": "a change"}}], ["no-such-table", {"id": "x"}]]),
    ],
    ids=range(7),
)
def test_a_damaged_change_is_left_out_whole_and_the_next_is_kept(tmp_path, content):
    vignoble = Vignoble(tmp_path)
    with open_store(vignoble).change() as change:
        change.save(Alerted(id="other", texts={"a": "b"}))
    (damaged := vignoble.state / "pending/1.json").write_bytes(content)
    store = open_store(vignoble)
    assert (store.disk.damaged, [*store.live(Alerted)]) == ({damaged}, ["other"])
    assert damaged.read_bytes() == content


@pytest.mark.long
async def test_each_damaged_file_is_named_and_stops_only_its_own_session(site):
    await site.up()
    names = ["record", "ask", "journal", "launch", "forge"]
    ids = {name: await site.spawn(f"!commit {name}.txt hello") for name in names}
    asks = {
        name: await site.ask("needs_approval", lambda a, id=id: a.session == id) for name, id in ids.items()
    }
    number = (await site.session(ids["forge"])).merge_request.seen.number
    state = site.root / ".state"
    await eventually(lambda: not any(state.glob("pending/*")))
    await site.pinard("down")

    [request] = [
        file for file in state.glob(f"forges/**/{number}.json") if "branch" in json.loads(file.read_text())
    ]
    damage = {
        state / f"sessions/{ids['record']}.json": BINARY,
        state / f"asks/{asks['ask'].id}.json": b"",
        state / "pending/1.json": _entry(records=[["sessions", {"id": "x"}]]),
        state / f"workers/{ids['journal']}/journal.json": b"",
        state / f"workers/{ids['launch']}/worker.json": BINARY,
        request: b'{"number',
    }
    sound = {file: file.read_bytes() for file in damage if file.exists()}
    for file, content in damage.items():
        file.write_bytes(content)
    await site.up()
    daemon = site.pid("daemon")

    async def unnamed():
        said = (await site.pinard("status", "--json")).out
        print("unnamed:", missing := [file for file in damage if str(file) not in said])
        return not missing

    await eventually(unnamed, "status names each file", 25)
    assert {file: file.read_bytes() for file in damage} == damage

    # An ask whose session is left out can be clicked, and harms nobody.
    await site.pinard("decide", asks["record"].id, "approve", status=1)
    id = await site.spawn("!commit new.txt hello")
    await site.decide(await site.ask("needs_approval", lambda ask: ask.session == id), "approve")
    await site.session(id, state="done")
    assert site.pid("daemon") == daemon

    await site.stop()
    for file in damage:
        file.write_bytes(sound[file]) if file in sound else file.unlink()
    await site.up()
    for name, id in ids.items():
        await site.send(id, f"mended {name}")
    for name in ids:
        await site.prompted(f"mended {name}")
    assert (await site.pinard("status", "--json")).json["problems"] == []
