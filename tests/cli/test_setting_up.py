import json

import pytest

from tests.config.folders import git, repository


async def test_init_inside_a_repository_works_and_keeps_private_files_out_of_git(pinard, tmp_path):
    top = repository(tmp_path / "my shop.js", "develop")
    (top / "Makefile").write_text("test:\n\ttrue\n")
    (top / ".gitignore").write_text("dist")
    assert "pinard spawn my-shop-js" in (await pinard("init", cwd=top)).out

    checked = json.loads((await pinard("check", "--json", cwd=top)).out)
    vigne = checked["vignes"]["my-shop-js"]
    assert (vigne["path"], vigne["default_branch"], vigne["scm"]) == (str(top), "develop", "local")
    assert (vigne["tests"]["command"], checked["warnings"]) == ("make test", [])
    ignored = ["dist", ".state/a", "logs/a", ".env"]
    assert git(top, "check-ignore", *ignored, "src/logs/a").split() == ignored


async def test_init_writes_where_it_is_told_and_never_overwrites(pinard, tmp_path):
    top = repository(tmp_path / "a: #b")
    (top / "src").mkdir()
    first = await pinard("init", top / "src", "--vignoble", "new/place")
    assert (first.code, first.err) == (0, "")
    written = (tmp_path / "new/place/vignes.yaml").read_text()
    assert f'"{top}"' in written

    again = await pinard("init", repository(tmp_path / "other"), "--vignoble", "new/place")
    assert again.code == 1
    assert (tmp_path / "new/place/vignes.yaml").read_text() == written


@pytest.mark.parametrize(
    ("named", "fix"), [(".", "git init"), ("gone", "no folder"), ("git@example.com:a/b.git", "git clone")]
)
async def test_init_with_no_repository_writes_nothing(pinard, tmp_path, named, fix):
    done = await pinard("init", named)
    assert done.code == 2
    assert fix in done.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", [(), ("--json",)])
async def test_check_shows_no_secret(pinard, tmp_path, form):
    (tmp_path / ".env").write_text("HOUSE_TOKEN=second-secret")
    (tmp_path / ".env").chmod(0o644)
    (tmp_path / "vignes.yaml").write_text(
        "vignes:\nagents: {house: {command: house --key second-secret, env: {PIN: first-secret}}}"
    )
    done = await pinard("check", *form)
    assert done.code == 0
    assert "PIN" in done.out
    assert "-secret" not in done.out + done.err
    assert "chmod 600" in done.err
