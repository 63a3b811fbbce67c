"""What a merge card flags."""

import pytest

from pinard_core.features.merges.model.flags import flags, harmless, masked
from pinard_core.model.approvals import matches
from pinard_core.model.workspaces.diffs import ChangedFile, Line

KEY = "AKIA" + "Q7" * 8


def found(path, *lines, protected=(), **fields):
    patch = [Line(text=text, new=number) for number, text in enumerate(lines, start=1)]
    return {f.name: f.where for f in flags([ChangedFile(path=path, **fields)], {path: patch}, protected)}


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (".github/workflows/ci.yml", "CI"),
        (".gitlab-ci.yml", "CI"),
        ("web/package.json", "Dependencies"),
        ("requirements-dev.txt", "Dependencies"),
        ("shop/migrations/0002_price.py", "Migrations"),
        ("deploy/.env", "Likely secret"),
    ],
)
def test_a_path_is_flagged(path, name):
    assert found(path) == {name: path}


def test_ordinary_work_is_not():
    lines = ["+token = read_token_v2(request)", "+password = os.environ['DB']", "+api_key = settings.key2"]
    assert found("src/migrations.py", *lines, "-def test_a():", "+def test_b():") == {}


@pytest.mark.parametrize(
    "secret", [KEY, "password: 'h4rd-to-guess-1234'", "postgres://app:s3cr3tpass@db/app", "ghp_" + "a1" * 18]
)
def test_a_secret_is_placed_and_never_quoted(secret):
    assert found("a.py", " x", f"+{secret}") == {"Likely secret": "a.py:2"}
    assert found("a.py", f"-{secret}") == {}
    assert secret not in masked(f"I added {secret} to it")
    assert harmless({"a.py": [Line(text=f"-{secret}")]}) == ""


def test_tests_are_removed_by_line_by_file_or_by_moving():
    assert "Tests removed" in found("lib.rs", "-    #[test]")
    assert "Tests removed" in found("tests/test_a.py", kind="removed")
    assert "Tests removed" in found("old/a.py", kind="renamed", renamed_from="tests/test_a.py")


def test_moving_a_file_out_of_a_protected_folder_is_flagged():
    moved = found("a.py", kind="renamed", renamed_from="auth/a.py", protected=["auth/"])
    assert moved == {"Protected paths": "auth/a.py"}


@pytest.mark.parametrize("pattern", ["db", "db/", "./db", "/db/", "db/**", "db/*", "**/*.sql", "db/**/*.sql"])
def test_patterns_as_people_write_them(pattern):
    assert matches(pattern, "db/a.sql")
    assert matches(pattern, "DB/old/a.sql")
    assert not matches(pattern, "dbx/a.py")
