"""`python -m pinard_core.app.daemon ROOT`, as the supervisor runs it."""

from pinard_core.system import starting

if __name__ == "__main__":
    with starting.quickly():
        from pinard_core.app.daemon import process
    process.main()
