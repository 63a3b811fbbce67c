"""`python -m pinard_core.bridges.pi PI [PI'S OPTIONS]`"""

import sys

from pinard_core.bridges.pi.bridge import PiBridge

PiBridge(sys.argv[1:]).serve()
