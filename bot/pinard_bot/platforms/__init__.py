"""A folder for each chat platform. Every program that reads vignes.yaml imports this, so it stays light."""

from pinard_bot.platforms import discord, slack

# The terminal is not among them: it has no tokens and no accounts, and `pinard chat` connects it.
PLATFORMS = {each.name: each for each in (slack.DESCRIPTOR, discord.DESCRIPTOR)}
