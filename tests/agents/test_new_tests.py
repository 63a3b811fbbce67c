"""New tests in a Python and a JavaScript project, whose dependencies pip and npm install in the sandbox."""

import io
import json
import os
import sys
import tarfile

import pytest
from aiohttp import web

from tests.agents.setups import TOOLS
from tests.support.package_index import HOST, commit_all
from tests.support.records import text_of
from tests.support.site import eventually

pytestmark = [pytest.mark.agents, pytest.mark.timeout(600)]


def python_test(body, needs="shop"):
    return f"import unittest, shop, {needs}\nclass Test(unittest.TestCase):\n    def test_it(self): {body}\n"


def node_test(body, needs="../shop"):
    uses = f"const assert = require('node:assert'), shop = require('../shop'); require('{needs}')"
    return f"{uses}\nrequire('node:test')('it', () => {{ {body} }})\n"


def package(*needs):
    return json.dumps({"scripts": {"test": "node --test"}, "dependencies": dict.fromkeys(needs, "1.0.0")})


PYTHON = {
    "vigne": {
        "post_create": [
            "python3 -m venv --without-pip .venv",
            f"{sys.base_prefix}/bin/python3 -m pip --python .venv install -r requirements.txt",
        ],
        "tests": ".venv/bin/python -m unittest",
    },
    "project": {
        "requirements.txt": "shout\n",
        "shop.py": "from shout import shout\ndef label(name): return shout(name)\n",
        "test_old.py": python_test("assert shop.label('a') == 'A'"),
    },
    "fix": {"shop.py": "from shout import shout\ndef label(name): return shout(name.strip())\n"},
    "true": {"test_new.py": python_test("assert shop.label(' a') == 'A'")},
    "empty": {"test_new.py": python_test("pass")},
    "dependent": {"test_new.py": python_test("pass", "other"), "requirements.txt": "shout\nother\n"},
    "importing": {"test_new.py": python_test("pass", "tax"), "tax.py": ""},
    "red": {"test_red.py": python_test("assert shop.label('b ') == 'B'")},
}
JAVASCRIPT = {
    "vigne": {"post_create": ["npm install --no-save --no-audit"], "tests": "npm test"},
    "project": {
        "package.json": package("shout"),
        "shop.js": "exports.label = name => require('shout')(name)\n",
        "test/old.js": node_test("assert.equal(shop.label('a'), 'A')"),
    },
    "fix": {"shop.js": "exports.label = name => require('shout')(name.trim())\n"},
    "true": {"test/new.js": node_test("assert.equal(shop.label(' a'), 'A')")},
    "empty": {"test/new.js": node_test("")},
    "dependent": {"test/new.js": node_test("", "other"), "package.json": package("shout", "other")},
    "importing": {"test/new.js": node_test("", "../tax"), "tax.js": ""},
    "red": {"test/red.js": node_test("assert.equal(shop.label('b '), 'B')")},
}


async def serve_npm(request):
    name, _, file = request.path.strip("/").partition("/-/")
    about = {"name": name, "version": "1.0.0"}
    if not file:
        version = about | {"dist": {"tarball": f"http://{HOST}/{name}/-/{name}-1.0.0.tgz"}}
        return web.json_response(
            {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        )
    files = {"package.json": json.dumps(about), "index.js": "module.exports = text => text.toUpperCase()"}
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            (entry := tarfile.TarInfo(f"package/{path}")).size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return web.Response(body=data.getvalue())


@pytest.fixture
async def npm_registry(site):
    """A registry behind the user's proxy. It has any package, each of which shouts."""
    await (runner := web.ServerRunner(web.Server(serve_npm))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    proxy, node = f"http://127.0.0.1:{runner.addresses[0][1]}", (TOOLS / "bin/node").resolve()
    site.env |= {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "127.0.0.1"}
    site.env["PATH"] = f"{node.parent}{os.pathsep}{site.env['PATH']}"
    (site.home / ".npmrc").write_text(f"registry=http://{HOST}/\nupdate-notifier=false\n")
    yield
    await runner.cleanup()


async def verdicts(site, language):
    async def verdict(kind):
        files = language["fix"] | language[kind]
        id = await site.spawn(
            "\n".join(f"!commit {name} {text}".replace("\n", r"\n") for name, text in files.items())
        )

        def settled():
            asks = (ask for ask in site.asks() if ask.session == id)
            return next((ask for ask in asks if ask.about.get("new_tests") != "running"), None)

        ask = await eventually(settled, seconds=240)
        assert ask.kind == "needs_approval", text_of(ask)
        return ask.about["new_tests"], text_of(ask)

    commit_all(site, language["project"])
    site.use_defaults()
    await site.up(vigne=language["vigne"], network=[f"{HOST}:80"], collisions=False)
    state, card = await verdict("true")
    assert (state, "something new" in card) == ("fail_without_change", False), card
    for kind, expected, words in (
        ("empty", "pass_without_change", "⚠ The tests pass without the change"),
        ("dependent", "pass_without_change", "⚠ The tests pass with only the change to"),
        ("importing", "fail_without_change", "only that these use something new"),
    ):
        state, card = await verdict(kind)
        assert (state, words in card) == (expected, True), card

    commit_all(site, language["red"])
    state, card = await verdict("true")
    assert (state, "already fail on main" in card) == ("unknown", True), card


async def test_python(loopback_only, site, index):
    await verdicts(site, PYTHON)


async def test_javascript(loopback_only, site, npm_registry):
    await verdicts(site, JAVASCRIPT)
