"""The Slack translator."""

from pinard_bot.model.platform import Platform
from pinard_bot.platforms.slack.settings import read_settings
from pinard_bot.platforms.slack.translator import Slack
from pinard_core.config.vignoble import Vignoble


def open_platform(vignoble: Vignoble) -> Platform:
    return Slack(read_settings(vignoble.env))
