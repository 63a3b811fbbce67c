"""One pytest suite for each slot. Subclass it as `Test…`, and give it a `driver` fixture.

A driver builds the plugin, and does what a person or CI does on the other side.
"""

import pytest

_SLOTS = ("agent", "notifier", "runtime", "scm", "terminal", "tracker", "workspace")

pytest.register_assert_rewrite(*(f"{__name__}.{slot}" for slot in _SLOTS))
