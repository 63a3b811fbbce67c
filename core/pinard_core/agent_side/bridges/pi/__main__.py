"""`python -m pinard_core.agent_side.bridges.pi PI [PI'S OPTIONS]`"""

import sys

from pinard_core.agent_side.bridges.pi.bridge import PiBridge

PiBridge(sys.argv[1:]).serve()
