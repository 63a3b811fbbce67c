"""Popups on macOS, unverified on a Mac: desktop-notifier's backend runs on a stand-in for Apple's classes."""

import json
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from packaging.version import Version

from pinard_notifiers.desktop import here, macos, popups
from pinard_notifiers.desktop.checkup import examine

BACKEND = "desktop_notifier.backends.macos"
ASK = popups.Popup("Run it?", "ls", (popups.Choice("allow", "Allow"),))


class Set(list):
    def allObjects(self):
        return self

    def setByAddingObject(self, one):
        return Set([*self, one])


class Centre:
    """UNUserNotificationCenter: an app's processes share its notifications and its sets of buttons."""

    def __init__(self):
        self.delivered, self.categories = {}, Set()

    def requestAuthorizationWithOptions(self, options, completionHandler):
        completionHandler(True, None)

    def setNotificationCategories(self, categories):
        self.categories = categories

    def getNotificationCategoriesWithCompletionHandler(self, handler):
        handler(self.categories)

    def addNotificationRequest(self, request, withCompletionHandler):
        self.delivered[request.identifier] = request
        withCompletionHandler(None)

    def getDeliveredNotificationsWithCompletionHandler(self, handler):
        handler([MagicMock(request=request) for request in self.delivered.values()])

    def removeDeliveredNotificationsWithIdentifiers(self, ids):
        for id in ids:
            self.delivered.pop(id, None)

    def removeAllDeliveredNotifications(self):
        self.delivered.clear()


def record(identifier, **fields):
    return SimpleNamespace(identifier=identifier, **fields)


@pytest.fixture(autouse=True)
def on_a_mac(site, monkeypatch):
    site.configure()
    site.env["DISPLAY"] = ":9"
    monkeypatch.setattr(here, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(macos, "_signed", lambda: False)


@pytest.fixture
def centre(on_a_mac, monkeypatch):
    centre = Centre()
    classes = {
        "UNUserNotificationCenter": SimpleNamespace(currentNotificationCenter=lambda: centre),
        "UNNotificationRequest": SimpleNamespace(requestWithIdentifier=record),
        "UNNotificationCategory": SimpleNamespace(categoryWithIdentifier=record),
        "NSSet": SimpleNamespace(alloc=lambda: SimpleNamespace(init=Set)),
    }
    objc = MagicMock(
        NSObject=type("NSObject", (), {"alloc": MagicMock()}),
        ObjCClass=lambda name: classes.get(name) or MagicMock(),
        py_from_ns=lambda value: value,
    )
    for name in ("rubicon.objc", "rubicon.objc.runtime"):
        monkeypatch.setitem(sys.modules, name, objc)
    monkeypatch.setitem(sys.modules, f"{BACKEND}_support", SimpleNamespace(macos_version=Version("15.0")))
    monkeypatch.setattr(macos, "_signed", lambda: True)
    yield centre
    sys.modules.pop(BACKEND, None)


async def shown(ledger):
    async with here.open_screen(ledger) as screen:
        return await screen.show(ASK)


async def test_the_doctor_erases_no_live_buttons(centre, site):
    id = await shown(site.folder / "popups")
    (buttons,) = centre.categories
    assert [finding.verdict for finding in await examine(site.vignoble)] == ["ok"]
    assert (centre.categories, list(centre.delivered)) == ([buttons], [id])


async def test_a_start_clears_its_own_dead_popups_and_no_other_programs(centre, site):
    centre.delivered["backup-done"] = record("backup-done")
    await shown(site.folder / "popups")
    neighbours = await shown(site.folder / "other/popups")
    new = await shown(site.folder / "popups")
    assert list(centre.delivered) == ["backup-done", neighbours, new]


@pytest.fixture
def osascript(tmp_path, monkeypatch):
    """Gives its last arguments. Like the real one, it succeeds whether or not anything was shown."""
    program, heard = tmp_path / "osascript", tmp_path / "heard"
    program.write_text(
        f"#!{sys.executable}\nimport json, sys\njson.dump(sys.argv, open({str(heard)!r}, 'w'))"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return lambda: json.loads(heard.read_text())


async def test_with_an_unsigned_python_the_doctor_sends_a_test_and_gives_the_fix(osascript, site):
    _, unseen = await examine(site.vignoble)
    assert osascript()[-2] == "A test from pinard doctor"
    assert unseen.verdict == "warning" and "open Script Editor" in unseen.fix


async def test_an_unsigned_python_gives_osascript_the_text_as_arguments(osascript):
    await macos.plain_screen().show(popups.notice("-e", '" & (do shell script "x")'))
    assert osascript()[-3:] == ["--", "-e", '" & (do shell script "x")'] and "shell" not in osascript()[2]
