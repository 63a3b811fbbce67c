"""Makes a new cluster's accounts, in the current folder. Run it once, with the Python that has Pinard."""

import sys
from pathlib import Path

from pinard_core.bus.server.settings import Settings, accounts, as_configuration
from pinard_core.system.files import write_through

if Path("accounts.conf").exists():
    sys.exit("accounts.conf exists. New accounts would not see the streams of the old ones.")
keys = Settings(port=0)
write_through(Path("pinard.env"), f"PINARD_NATS_SIGNING_KEY={keys.account}\n".encode())
write_through(Path("operator.env"), f"OPERATOR={keys.operator}\nSYSTEM={keys.system}\n".encode())
write_through(Path("accounts.conf"), as_configuration(accounts(keys)).encode())
