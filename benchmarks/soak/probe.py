"""Copied as `sitecustomize.py` into each Python process's path: at a signal, it counts the asyncio tasks."""

import os
import signal
import sys
from pathlib import Path

SIGNAL = signal.SIGRTMIN


def _count(*_: object) -> None:
    Path(__file__).with_name(str(os.getpid())).write_text(str(len(sys.modules["asyncio"].all_tasks())))


if __name__ == "sitecustomize":
    signal.signal(SIGNAL, _count)
