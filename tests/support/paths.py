"""Where the checkout is, for tests that read its docs and manifests."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
