from concurrent.futures import ThreadPoolExecutor

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.editing import edit
from pinard_core.model.errors import ConfigError

FILE = """\
---
# Ours.
max_workers:   4    # enough
vignes:
    api: { path: '~/api' }
    web:
        path: "~/web"
        auto_merge: True

# Nightly work.
schedules:
  # The first.
  - name: one
    cron: "0 9 * * *"

  # The second.
  - name: two
    cron: '@daily'

# The end.
"""


def edited(folder, saved, change, check=lambda document: None):
    path = folder / "file.yaml"
    if saved is not None:
        path.write_bytes(saved.encode())
    edit(Vignoble(folder), path, change, check)
    return path.read_bytes().decode()


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (lambda top: top["vignes"]["web"].update(path="~/www"), '"~/web"', '"~/www"'),
        (lambda top: top["vignes"].update(db={"path": "db"}), "True\n", "True\n    db:\n        path: db\n"),
        (lambda top: top["schedules"].append({"name": "3"}), "'@daily'\n", "'@daily'\n  - name: '3'\n"),
        (lambda top: top["schedules"][0].update(once=True), '* *"\n', '* *"\n    once: true\n'),
        (lambda top: top["schedules"].pop(0), '  - name: one\n    cron: "0 9 * * *"\n', ""),
        (lambda top: top["schedules"].pop(1), "  - name: two\n    cron: '@daily'\n", ""),
    ],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_only_the_lines_of_the_change_differ(tmp_path, change, old, new, saved):
    assert edited(tmp_path, saved(FILE), change) == saved(FILE.replace(old, new))


@pytest.mark.parametrize("saved", [None, "", "# Nothing yet.\n"])
def test_an_empty_file_is_an_empty_map(tmp_path, saved):
    result = edited(tmp_path, saved, lambda top: top.update(schedules=[{"name": "one"}]))
    assert result == f"{saved or ''}schedules:\n  - name: one\n"


def test_uneven_indentation_does_not_change_the_meaning(tmp_path):
    result = edited(tmp_path, "a:\n  b: 1\nc:\n     d: 2 # kept\n", lambda top: top["c"].update(e=3))
    assert result.split() == ["a:", "b:", "1", "c:", "d:", "2", "#", "kept", "e:", "3"]
    assert len({line.index(":") for line in result.splitlines()[-2:]}) == 1


def test_a_result_that_fails_the_check_is_not_written(tmp_path):
    def check(document):
        raise ConfigError(document.data["max_workers"])

    with pytest.raises(ConfigError, match="many"):
        edited(tmp_path, FILE, lambda top: top.update(max_workers="many"), check)
    assert (tmp_path / "file.yaml").read_text() == FILE


def test_a_link_and_a_mode_are_kept(tmp_path):
    (real := tmp_path / "real.yaml").touch()
    real.chmod(0o664)
    (tmp_path / "file.yaml").symlink_to(real)
    edited(tmp_path, "a: 1\n", lambda top: top.update(a=2))
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("a: 2\n", 0o664)


def test_edits_at_the_same_time_all_count(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda key: edited(tmp_path, None, lambda top: top.update({key: 1})), "abcdef"))
    assert sorted((tmp_path / "file.yaml").read_text().splitlines()) == [f"{key}: 1" for key in "abcdef"]
