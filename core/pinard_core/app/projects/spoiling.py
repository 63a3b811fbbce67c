"""Breaking a throw-away checkout's source, to see whether its tests notice."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from pinard_core.app.projects.detection import SOURCE_SUFFIXES

_NO_LANGUAGE = ")]}\n"
# Spoiling these would fail the command, whichever copy of the source it runs.
_NOT_SOURCE = re.compile(
    r"(^|/)(\.[^/]*|_*(tests?|specs?)_*|docs?|examples?|scripts|bench(es|marks?)?|fixtures)/"
    r"|(^|[/._-])(tests?|spec|config|conf)[._-][^/]*$"
    r"|(^|/)(\.[^/]*|(conftest|setup|noxfile|manage)\.py|build\.rs|(run_?tests?|check)\.\w+)$"
)


def sources(names: Iterable[str]) -> list[str]:
    return [
        name
        for name in names
        if PurePosixPath(name).suffix in SOURCE_SUFFIXES and not _NOT_SOURCE.search(name)
    ]


def spoil(checkout: Path, names: Iterable[str]) -> None:
    for name in names:
        file = checkout.resolve() / name
        # The project's code has run here, and may have left a link to a file that is not ours to spoil.
        if os.path.realpath(file) == str(file) and file.is_file():
            file.unlink()
            file.write_text(_NO_LANGUAGE)
