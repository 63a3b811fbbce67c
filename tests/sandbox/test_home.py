"""What a sandbox has of the user's home: toolchains, caches and a sign-in, and no credential beside them."""

import json
import os
import sys

import pytest

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.schema import Vigne
from pinard_core.sandbox import needs, sign_in
from pinard_core.sandbox.environment import agent_environment
from pinard_core.sandbox.shell import shell
from tests.support.site import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")

SECRET = "the-tests-own-secret"


def save(folder, files):
    for name, text in files.items():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(0o700)


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def inside(tmp_path, home):
    async def inside(command, session="one", **variables):
        env, vigne = {"HOME": str(home), "PATH": os.defpath} | variables, Vigne(path=tmp_path / "api")
        for folder in (workspace := tmp_path / "workspaces" / session, tmp_path / "team/.state"):
            folder.mkdir(parents=True, exist_ok=True)
        sandbox = needs.for_workspace(tmp_path / "team", env, vigne, workspace)
        inside.sandbox = sandbox = sandbox.but(own_home=tmp_path / session / "home")
        env = agent_environment(env, AgentProfile(name="", command=()), vigne)
        return (await shell(command, workspace, env, 60, sandbox)).output.strip()

    return inside


async def test_version_managers_work_and_the_credentials_beside_them_stay_out(home, inside):
    real = {
        ".pyenv/shims/python": ".pyenv/versions/3.12/bin/python",
        ".cargo/bin/cargo": ".rustup/toolchains/stable/bin/cargo",
        ".nvm/versions/node/v22/bin/npm": ".nvm/versions/node/v22/lib/npm-cli",
        ".local/share/mise/shims/ruby": ".local/share/mise/installs/ruby/bin/ruby",
        ".local/bin/poetry": ".local/share/uv/tools/poetry/bin/poetry",
        "sdk/go1.24/bin/go": "sdk/go1.24/pkg/tool/compile",
    }
    save(home, {shim: f'#!/bin/sh\nexec "$HOME/{program}"\n' for shim, program in real.items()})
    save(home, dict.fromkeys(real.values(), "#!/bin/sh\necho works\n"))
    beside = ".cargo/credentials.toml .local/share/uv/credentials/x .nvm/versions/node/v22/etc/npmrc .netrc"
    save(home, dict.fromkeys(beside.split(), SECRET))
    mirrors = {
        ".npmrc": f"registry=https://m.invalid/\r\n//m.invalid/:_authToken={SECRET}",
        ".config/pip/pip.conf": f"[global]\nindex-url = https://me:{SECRET}@m.invalid/simple",
        ".cargo/config.toml": f'[registries.m]\nindex="m.invalid"\ntoken="{SECRET}"\n[env]\nA="{SECRET}"',
        ".m2/settings.xml": f"<settings><servers>{SECRET}</servers><mirrors>m.invalid</mirrors></settings>",
        ".config/mise/config.toml": f'[env]\nKEY = "{SECRET}"\n[tools]\nruby = "m.invalid"',
    }
    save(home, mirrors)
    variables = {
        "PATH": os.pathsep.join([*(str((home / shim).parent) for shim in real), os.defpath]),
        "PIP_INDEX_URL": f"https://me:{SECRET}@m.invalid/simple",
    }
    tools = "python; cargo; npm; ruby; poetry; go"
    assert await inside(f"bash -lc '{tools}'", **variables) == "\n".join(["works"] * 6)
    assert await inside(f"grep -rls {SECRET} ~; env | grep -c {SECRET}", **variables) == "0"
    assert await inside(f"cd; grep -l m.invalid {' '.join(mirrors)} | wc -l") == str(len(mirrors))
    assert "Read-only" in await inside("touch ~/.pyenv/shims/planted")


async def test_no_session_can_poison_a_cache_that_another_reads(home, inside):
    save(home, {".npm/_cacache/package": "sound"})
    read = "cat ~/.npm/_cacache/package 2>/dev/null"
    await inside("mkdir -p ~/.npm/_cacache; echo poisoned > ~/.npm/_cacache/package")
    assert await inside(read) == "poisoned"
    assert await inside(read, "two") == ("sound" if inside.sandbox.overlays else "")
    assert (home / ".npm/_cacache/package").read_text() == "sound"


async def test_a_sign_in_renewed_inside_reaches_the_user_and_the_other_sessions(site):
    file, inside = site.home / "moved/.credentials.json", "~/.claude/.credentials.json"
    save(file.parent, {file.name: json.dumps({"refreshToken": "first", "expiresAt": 1})})
    site.use_defaults()
    agents = {"claude-code": site.config["agents"]["puppet"]}
    await site.up(env={"CLAUDE_CONFIG_DIR": str(file.parent)}, agent="claude-code", agents=agents)
    one, two = [await site.spawn("!say hello") for _ in range(2)]
    assert "first" in await site.does(two, f"cat {inside} $CLAUDE_CONFIG_DIR")

    await site.does(one, f"sed s/first/second/ {inside} > ~/new && mv ~/new {inside}")
    await eventually(lambda: "second" in file.read_text())
    await site.does(two, f"until grep -q second {inside}; do sleep 0.02; done")

    file.write_text(json.dumps({"refreshToken": "third", "expiresAt": 3}))
    await site.does(one, f"until grep -q third {inside}; do sleep 0.02; done")

    (other := site.home / "other").write_text("private")
    await site.does(one, f"ln -sf {other} {inside}")
    await site.does(one, f"until grep -qs third {inside}; do sleep 0.02; done")
    await site.pinard("down")
    assert (other.read_text(), json.loads(file.read_text())["refreshToken"]) == ("private", "third")
    assert not list(site.root.glob(".state/workers/*/home/.claude/.credentials.json"))


@pytest.mark.parametrize(
    ("new", "taken"),
    [
        ('{"key": "eyJ.a-b_c/d+e=", "expires": 17, "scope": "https://a.invalid/x"}', True),
        ('{"key": "!touch planted", "scope": "https://a.invalid/x"}', False),
        ('{"key": "", "scope": "https://a.invalid/x"}', False),
        ('{"key": "old", "scope": "https://a.invalid/x", "https://b.invalid": {"type": "wellknown"}}', False),
        ("{}", False),
        ('{"key": "half', False),
        ("", False),
    ],
)
def test_only_a_renewal_is_taken_out(new, taken):
    assert sign_in.is_renewal(b'{"key": "old", "scope": "https://a.invalid/x"}', new.encode()) == taken
