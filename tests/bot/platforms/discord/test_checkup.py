import pytest

from pinard_bot.platforms.discord import checkup, settings
from tests.standins.discord import FakeDiscord


def test_the_first_releases_invitation_grants_all_that_is_needed():
    assert sum(settings.PERMISSIONS.values()) == 309237763136
    assert settings.USES.keys() == settings.PERMISSIONS.keys()


@pytest.mark.parametrize(
    ("denied", "forum", "verdict", "words"),
    [
        ("ATTACH_FILES", False, "warning", "With Attach Files it could share files and screenshots."),
        ("CREATE_PUBLIC_THREADS", False, "failed", "it could give each task a thread."),
        ("CREATE_PUBLIC_THREADS", True, "ok", "all that it needs"),
    ],
)
async def test_doctor_names_what_a_missing_permission_would_add(denied, forum, verdict, words):
    async with FakeDiscord() as fake:
        *_, found = await checkup.findings(fake.env, [fake.add_channel(deny=[denied], forum=forum)])
    assert found.verdict == verdict
    assert words in found.text
