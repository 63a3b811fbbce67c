"""The vignoble that a component is given on its command line."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import UsageError


@contextlib.contextmanager
def given_vignoble() -> Iterator[Vignoble]:
    """A mistake in the settings ends the process with status 2, which the supervisor shows to a person."""
    try:
        yield Vignoble.find(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
    except UsageError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
