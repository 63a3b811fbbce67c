"""What programs and people rely on changes only on purpose."""

import json

import pytest

from tests.pinned.interfaces import INTERFACES, file_of


@pytest.mark.parametrize("name", INTERFACES)
def test_it_is_as_it_was_pinned(name):
    now = json.loads(json.dumps(INTERFACES[name]()))
    assert now == json.loads(file_of(name).read_text()), "If meant: python -m tests.pinned.interfaces"
