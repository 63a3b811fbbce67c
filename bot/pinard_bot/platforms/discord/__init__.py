"""Discord."""

from pinard_bot.platforms.descriptor import Descriptor, lazy
from pinard_core.model.chats import Ids

TOKEN = "DISCORD_TOKEN"

DESCRIPTOR = Descriptor(
    name="discord",
    title="Discord",
    tokens={TOKEN: "Bot token"},
    ids=Ids(
        any=r"[0-9]+",
        advice="a Discord id, which is all digits. Turn on Developer Mode, then right-click and copy the id",
        user=r"\d{17,20}",
        channel=r"[0-9]{1,30}",
        example_user="80351110224678912",
        example_channel="41771983423143937",
    ),
    # The id of a voice channel looks the same, and is taken for one too.
    is_direct=lambda place: bool(place.thread and not place.channel),
    connect=lazy(f"{__name__}.translator:connect"),
    checkup=lazy(f"{__name__}.checkup:findings"),
    setup_help="Store the Discord bot's token, start Pinard, and print an invite link and a code to type in "
    f"Discord.\n\nPiped input is the token, or a {TOKEN}=value line.",
    instructions=lazy(f"{__name__}.setup:instructions"),
    invitation=lazy(f"{__name__}.setup:invitation"),
)
