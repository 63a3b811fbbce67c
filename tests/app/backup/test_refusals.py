import gzip
import io
import json
import tarfile

import pytest

from pinard_core.app.backup.archive import MANIFEST
from pinard_core.app.backup.restoring import restore
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import Refused
from tests.support.paths import CHECKOUT

WHOLE = (CHECKOUT / "tests/formats/1/backup.tar.gz").read_bytes()


def changed(manifest=None, name="root/extra", **fields):
    output = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(WHOLE)) as old, tarfile.open(fileobj=output, mode="w:gz") as new:
        for member in old:
            data = old.extractfile(member).read()
            if member.name == MANIFEST:
                data = json.dumps(json.loads(data) | (manifest or {})).encode()
            member.size = len(data)
            new.addfile(member, io.BytesIO(data))
        extra = tarfile.TarInfo(name)
        for field, value in fields.items():
            setattr(extra, field, value)
        new.addfile(extra)
    return output.getvalue()


CASES = {
    "empty": (b"", "not a backup"),
    "text": (b"vignes: {}\n", "not a backup"),
    "another archive": (gzip.compress(tarfile.TarInfo("README").tobuf() + bytes(1024)), "not a backup"),
    "half": (WHOLE[: len(WHOLE) // 2], "cut short"),
    "all but a byte": (WHOLE[:-1], "cut short"),
    "wrong checksum": (WHOLE[:-8] + bytes(4) + WHOLE[-4:], "damaged"),
    "newer": (changed({"format": 99, "streams": "otherwise"}), "newer Pinard"),
    "another name": (changed({"vignoble": "shop"}), "vignoble-shop"),
    "stream's name": (changed({"streams": {"../x": {}}}), "no vignoble could have"),
    "upwards": (changed(name="root/../../../x"), "outside"),
    "absolute": (changed(name="/root/x"), "outside"),
    "hook": (changed(name="root/.git/hooks/pre-commit"), "outside"),
    "link": (changed(type=tarfile.SYMTYPE, linkname=".."), "link"),
}


@pytest.mark.parametrize("case", CASES)
async def test_a_bad_file_is_refused_and_leaves_nothing(tmp_path, case):
    data, cause = CASES[case]
    (file := tmp_path / "file").write_bytes(data)
    with pytest.raises(Refused, match=cause):
        await restore(file, Vignoble(tmp_path / "vignoble-test"), keep_config=False)
    assert list(tmp_path.iterdir()) == [file]
