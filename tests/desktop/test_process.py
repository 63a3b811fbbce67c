"""`pinard desktop`, and popups under `pinard up`."""

import configparser
import plistlib
import sys
from pathlib import Path

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_notifiers.desktop import login
from pinard_notifiers.desktop.component import wanted
from tests.support.site import eventually


def test_desktop_false_turns_them_off(site):
    site.env["DISPLAY"] = ":9"
    site.configure()
    assert wanted(site.vignoble)
    site.configure(desktop=False)
    assert not wanted(site.vignoble)


async def test_a_desktop_that_shows_nothing_is_named_with_the_fix(site, desktop):
    await desktop.stop()
    site.configure()
    site.env |= desktop.env
    said = (await site.pinard("desktop", status=2)).err
    assert "No notification service" in said and "dunst or mako" in said and "Traceback" not in said


@pytest.mark.long
async def test_neither_a_crash_nor_a_stop_leaves_a_dead_popup(site, desktop):
    await site.up(env=desktop.env)
    assert "Another process shows" in (await site.pinard("desktop", status=2)).err
    await site.spawn("!run echo hello")
    ask = await site.ask("permission")
    first = await desktop.popup(ask)
    ledger = site.vignoble.state / "popups"
    await eventually(lambda: ledger.exists() and ledger.read_text().endswith(f" {first.id}"))
    await site.crash("desktop")
    await desktop.gone(first)
    assert [await desktop.popup(ask)] == desktop.showing
    await site.stop()
    await desktop.until(lambda: not desktop.showing)


@pytest.mark.skipif(sys.platform != "linux", reason="an autostart entry is for Linux")
async def test_install_writes_an_autostart_entry_and_uninstall_removes_it(site):
    site.configure()
    await site.pinard("desktop", "install")
    (file,) = site.home.glob(".config/autostart/*.desktop")
    (entry := configparser.ConfigParser()).read(file)
    assert entry["Desktop Entry"]["Exec"].endswith(f'"desktop" "--wait" "--vignoble" "{site.root}"')
    await site.pinard("desktop", "uninstall")
    assert not file.exists()


def test_an_odd_folder_stays_one_argument():
    vignoble = Vignoble(Path('/a "b" $c 5%'))
    linux = login.entry(login.entry_file(vignoble, {}, "linux"), vignoble, "/py")
    assert linux.decode().endswith(r'"/a \\"b\\" \\$c 5%%"' + "\n")
    file = login.entry_file(vignoble, {}, "darwin")
    agent = plistlib.loads(login.entry(file, vignoble, "/py"))
    assert (agent["Label"], agent["ProgramArguments"][-1]) == (file.stem, str(vignoble.root))
