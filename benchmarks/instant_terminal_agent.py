"""`instant_terminal_agent.py FIFO`: the instant agent for the peer, which types prompts into a terminal.

It prints the marks that the peer's `mock_cli` provider looks for.
"""

import json
import sys
import time


def main() -> None:
    with open(sys.argv[1], "w") as fifo:  # noqa: PTH123 (importing pathlib would count as latency)
        print("❯ ", end="", flush=True)
        for line in sys.stdin:
            arrived = time.monotonic()
            # The peer presses Enter twice.
            if line.strip():
                print(json.dumps([arrived, line]), file=fifo, flush=True)
                print("> MOCK: Done.")
            print("❯ ", end="", flush=True)


if __name__ == "__main__":
    main()
