"""Slack."""

from pinard_bot.platforms.descriptor import Descriptor, lazy
from pinard_core.model.chats import Ids

BOT_TOKEN, APP_TOKEN = "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"

DESCRIPTOR = Descriptor(
    name="slack",
    title="Slack",
    tokens={BOT_TOKEN: "Bot User OAuth Token (xoxb-…)", APP_TOKEN: "App-level token (xapp-…)"},
    other_secrets=("SLACK_*_TOKEN",),
    ids=Ids(
        any=r"[A-Z][\w-]*",
        advice="a Slack id. Copy the member's or the channel's id, such as U012AB3CD or C012AB3CD",
        user=r"[UW](?=[A-Z]*\d)[A-Z\d]{8,}",
        channel=r"[CG][A-Z0-9]{2,30}",
        example_user="U012AB3CD",
        example_channel="C012AB3CD",
    ),
    is_direct=lambda place: place.channel.startswith("D"),
    connect=lazy(f"{__name__}.translator:Slack"),
    checkup=lazy(f"{__name__}.checkup:findings"),
    setup_help="Create the Slack app, store its tokens, start Pinard and print a code to type in Slack.\n\n"
    "Piped input is the bot token and then the app token, or NAME=value lines.",
    instructions=lazy(f"{__name__}.setup:instructions"),
    invitation=lazy(f"{__name__}.setup:invitation"),
)
