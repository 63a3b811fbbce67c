"""`python -m pinard_bot ROOT`, as the supervisor runs it."""

import sys
from pathlib import Path

from pinard_bot.process import run
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import UsageError
from pinard_core.service import serve

try:
    vignoble = Vignoble.find(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
    serve(run(vignoble), vignoble.env)
except UsageError as error:
    print(error, file=sys.stderr)
    sys.exit(2)
