"""Picking the project for a task that names none."""

import pytest

from pinard_core.features.spawn.model import WhichProject, holding, indicated, traced_paths
from pinard_core.model.roles import Speaker

REPOS = {"api": "shop/backend", "website": "shop/backend-ui", "docs": ""}


@pytest.mark.parametrize(
    ("task", "conversation", "usual", "meant"),
    [
        ("fix the website header", "", "api", ["website"]),
        ("fix the website link in api", "", "", ["api"]),
        ("Website: update the docs", "", "", ["website"]),
        ("the API is slow", "", "", ["api"]),
        ("the API is slow", "", "website", ["website"]),
        ("see https://forge.test/shop/backend-ui/-/issues/3", "", "api", ["website"]),
        ("fix this", "at https://forge.test/shop/backend/pull/3.", "website", ["api"]),
        ("fix this", "the docs say so", "api", ["api"]),
        ("fix GET /api/users, api.py and rapid", "", "", []),
        ("make api and website agree", "", "docs", ["api", "website"]),
    ],
)
def test_a_named_or_linked_project_comes_before_the_channels(task, conversation, usual, meant):
    speaker = Speaker(surface="slack", user="U1")
    query = WhichProject(speaker=speaker, task=task, conversation=conversation, usual=usual)
    assert indicated(query, REPOS) == meant


FILES = {
    "api": ["main.py", "shop/cart.py", "src/main/java/Pay.java", "requests/models.py"],
    "website": ["main.py", "src/cart.js", "lib/cart.py"],
}


@pytest.mark.parametrize(
    ("trace", "meant"),
    [
        ('File "/srv/main.py", line 3\n  File "/srv/shop/cart.py", line 9, in add', ["api"]),
        ("at add (C:\\site\\src\\cart.js:10:5)", ["website"]),
        ("at shop.Pay.run(Pay.java:12)", ["api"]),
        ('File "main.py", line 3', ["api", "website"]),
        ('File "/venv/site-packages/requests/models.py", line 3', []),
        ("cart.js is broken", []),
    ],
)
def test_a_stack_trace_points_to_the_project_that_has_its_files(trace, meant):
    assert holding(traced_paths(trace), FILES) == meant
