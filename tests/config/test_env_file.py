import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError


def test_the_process_overrides_a_file_as_people_save_it(tmp_path, monkeypatch):
    monkeypatch.setenv("THIRD", "process")
    text = '\ufeffFIRST=a$b\r\n\r\n# note\r\nexport SECOND = "c #d" # note\r\nTHIRD=file'
    (tmp_path / ".env").write_bytes(text.encode())
    env = Vignoble(tmp_path).env
    assert (env["FIRST"], env["SECOND"], env["THIRD"]) == ("a$b", "c #d", "process")


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"A=1\n\nTOKEN: hunter2\n", "line 3: Expected NAME=value"),
        (b"TOKEN=\nhunter2\n", "line 2: Expected NAME=value"),
        ("TOKEN=“hunter2”".encode(), "line 1: TOKEN is in curly quotes"),
        ("TOKEN=hunter2".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_mistake_is_named_without_the_secret(tmp_path, saved, cause):
    (tmp_path / ".env").write_bytes(saved)
    with pytest.raises(ConfigError, match=cause) as error:
        _ = Vignoble(tmp_path).env
    assert "hunter2" not in str(error.value).replace(str(tmp_path), "")
