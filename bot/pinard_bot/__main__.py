"""`python -m pinard_bot ROOT`, as the supervisor runs it."""

from pinard_core.system import starting

if __name__ == "__main__":
    with starting.quickly():
        from pinard_bot import process
    process.main()
