"""`python -m pinard_core.voice.mcp` runs `agent_side/mcp.py`."""

from pinard_core.agent_side.mcp import main

if __name__ == "__main__":
    main()
