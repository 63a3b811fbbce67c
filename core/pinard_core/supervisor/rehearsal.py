"""`python -m pinard_core.supervisor.rehearsal ROOT` succeeds if this version can take over.

The version before runs it, so its name and argument must never change.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.supervisor import components

_NEEDED = ("cli.operate.running", "supervisor.process", "app.daemon.process", "worker.life")

if __name__ == "__main__":
    vignoble = Vignoble(Path(sys.argv[1]))
    for name in _NEEDED:
        import_module(f"pinard_core.{name}")
    for offer in components.offers(vignoble).values():
        # Pinard's own are packages, whose `process` imports the rest.
        if hasattr(import_module(offer.module), "__path__") and find_spec(main := f"{offer.module}.process"):
            import_module(main)
    last_good.load(vignoble)
