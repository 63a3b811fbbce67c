import pytest

from pinard_core.model.errors import UsageError
from pinard_core.model.session_names import pick_session
from tests.support.records import a_session


def by_name(*sessions):
    return {session.id: session for session in sessions}


LOGIN = a_session(id="api--api-aaa111", task="fix this", subject="Login fails on Safari")
REVERT = a_session(id="api--api-bbb222", task="Revert ccc333, as login broke")
SECRET = a_session(id="api--api-ddd444", task="Login for the merger", private=True)
ENDED = a_session(id="api--api-ccc333", task="Speed up Safari’s start")
LIVE = by_name(LOGIN, REVERT, SECRET)


@pytest.mark.parametrize(
    ("part", "meant"),
    [
        ("safari LOGIN", LOGIN),
        ("login-fails", LOGIN),
        ("safari", LOGIN),
        ("speed up", ENDED),
        ("ccc333", ENDED),
    ],
)
def test_words_of_a_title_name_a_session_and_an_id_is_never_taken_for_one(part, meant):
    assert pick_session(part, LIVE, by_name(ENDED)) == meant.id


def test_an_ambiguity_lists_the_candidates_without_a_private_title():
    with pytest.raises(UsageError) as error:
        pick_session("login", LIVE, {})
    assert f"{LOGIN.id} (Login fails on Safari), {REVERT.id} (" in str(error.value)
    assert SECRET.id in str(error.value) and "merger" not in str(error.value)


@pytest.mark.parametrize("part", ["login page", "log", "", "…"])
def test_other_words_name_none(part):
    with pytest.raises(UsageError, match="There is no session"):
        pick_session(part, LIVE, {})
