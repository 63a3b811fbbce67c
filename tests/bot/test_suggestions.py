from types import SimpleNamespace

import pytest

from pinard_bot.inbound.suggestions import matching, suggest
from pinard_core.model.roles import Directory, Person, Speaker
from pinard_core.model.text import Redactor

PEOPLE = {role: Person(role=role, accounts={"discord": role}) for role in ("viewer", "operator")}


@pytest.mark.parametrize(("user", "offered"), [("stranger", []), ("viewer", []), ("operator", ["api"])])
async def test_projects_are_offered_only_to_those_who_may_use_the_verb(user, offered):
    directory = Directory(people=PEOPLE, vignes=("api", "web"))
    context = SimpleNamespace(
        identify=directory.identify,
        view=SimpleNamespace(directory=directory),
        poster=SimpleNamespace(redact=Redactor([])),
    )
    speaker = Speaker(surface="discord", user=user)
    assert list(await suggest(context, speaker, "spawn", "project", " A")) == offered


def test_a_task_can_be_searched_but_not_for_a_secret():
    tasks, redact = {"api-x1": "Rotate hunter2hunter2 now", "api-x2": "Other"}, Redactor(["hunter2hunter2"])
    [(name, shown)] = matching(tasks, "rotate api", redact).items()
    assert name == "api-x1"
    assert "hunter2" not in shown
    assert not matching(tasks, "hunter", redact)
