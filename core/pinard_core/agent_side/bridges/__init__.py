"""The agent's side of the Agent Client Protocol, for agents that do not speak it.

Standard library only, and Python 3.10: Aider's bridge runs on Aider's interpreter, and the ACP SDK takes
a second to import.
"""
