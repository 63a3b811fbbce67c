"""`python -m pinard_core.worker FIFO` is one worker. With `--fork-server`, it forks many."""

from pinard_core.system import starting

if __name__ == "__main__":
    with starting.quickly():
        from pinard_core.worker import process

        process.warm_up()
    process.main()
