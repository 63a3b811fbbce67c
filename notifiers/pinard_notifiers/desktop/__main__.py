"""`python -m pinard_notifiers.desktop ROOT`, as the supervisor runs it."""

import sys
from pathlib import Path

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import UsageError
from pinard_notifiers.desktop.process import main

try:
    main(Vignoble.find(Path(sys.argv[1])))
except UsageError as error:
    print(error, file=sys.stderr)
    sys.exit(2)
