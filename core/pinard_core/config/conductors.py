"""The régisseur and the maîtres. With no `conductors` key, there are none."""

from pydantic import Field

from pinard_core.config.section import Section


class Conductors(Section):
    # Empty: the agent at the top of the file. It must be able to use MCP tools.
    agent: str = ""
    # The workers' model is never inherited.
    model: str = Field(default="", pattern=r"^([A-Za-z0-9_][A-Za-z0-9_.:/@+=,\[\]-]{0,199})?$")
    maitres: bool = True
    # How long news is gathered before it starts a turn.
    batch_seconds: float = Field(default=10, ge=0, le=3600)
    # The caps are each conductor's own. Turns that a person starts are not counted.
    max_turns_per_hour: int = Field(default=20, ge=1)
    max_spawns_per_hour: int = Field(default=10, ge=0)
    max_messages_per_hour: int = Field(default=60, ge=0)
    max_calls_per_turn: int = Field(default=50, ge=1)
