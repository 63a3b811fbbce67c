"""Starts real workers by forking one process that has done their imports, which cost more than a sequence.

Each line of its input is a worker's FIFO and output file, as JSON. It answers with the worker's pid.
"""

import contextlib
import json
import os
import sys

from pinard_core.system import starting


def _become_worker(process, fifo, output):
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND | os.O_CREAT), descriptor)
    sys.argv[1:] = [fifo]
    try:
        process.main()
    except BaseException:  # noqa: BLE001 (a fork must never return to the loop)
        sys.excepthook(*sys.exc_info())
    os._exit(0)


def _reap():
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def main():
    with starting.quickly():
        from pinard_core.worker import process

        process.warm_up()
    for line in sys.stdin:
        _reap()
        if not (pid := os.fork()):
            _become_worker(process, *json.loads(line))
        print(pid, flush=True)
    _reap()


if __name__ == "__main__":
    main()
