from tests.journeys.surfaces.conftest import discord, slack

__all__ = ["discord", "slack"]
