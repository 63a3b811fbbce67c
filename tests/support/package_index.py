"""A Python package index behind the user's proxy. It has any package but `absent`, each with a `shout`."""

import io
import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from aiohttp import web

HOST = "packages.example.test"
# A project that needs it, and has no .gitignore.
SHOP = {
    "requirements.txt": "shout\n",
    "shop/__init__.py": "from shout import shout\nNAME = shout('shop')\n",
    "test_shop.py": "import unittest, shop\n"
    "class Shop(unittest.TestCase):\n"
    "    def test_name(self): self.assertEqual(shop.NAME, 'SHOP')\n"
    "    @unittest.skip('later')\n"
    "    def test_later(self): pass\n",
}


def commit_all(site, files):
    for name, text in files.items():
        (site.repo / name).parent.mkdir(exist_ok=True)
        (site.repo / name).write_text(text)
        site.git("add", name)
    site.git("commit", "--allow-empty", "-qm", "Add the project")


def _wheel(name):
    files = {
        f"{name}.py": "shout = str.upper\n",
        f"{name}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{name}-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{name}-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return data.getvalue()


async def _serve(request):
    match request.path.strip("/").split("/"):
        case ["simple", name] if name not in ("absent", "pip"):
            return web.Response(text=f'<a href="/{name}-1-py3-none-any.whl">1</a>', content_type="text/html")
        case [file]:
            return web.Response(body=_wheel(file.partition("-")[0]))
    return web.Response(status=404)


@pytest.fixture
async def index(site):
    """The site's user has pip, set to use it, and no uv."""
    await (runner := web.ServerRunner(web.Server(_serve))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    proxy = f"http://127.0.0.1:{runner.addresses[0][1]}"
    folders = [str(Path(sys.base_prefix, "bin")), *site.env["PATH"].split(os.pathsep)]
    path = os.pathsep.join(folder for folder in folders if not shutil.which("uv", path=folder))
    site.env |= {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "127.0.0.1", "PATH": path}
    (settings := site.home / ".config/pip/pip.conf").parent.mkdir(parents=True)
    settings.write_text(f"[global]\nindex-url = http://{HOST}/simple\ntrusted-host = {HOST}\n")
    yield
    await runner.cleanup()
