from tests.surfaces.conftest import discord, slack

__all__ = ["discord", "slack"]
