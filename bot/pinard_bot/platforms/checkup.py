"""The chat platforms' part of `pinard doctor`, and what their checkups share."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from pinard_bot.component import platforms
from pinard_bot.platforms import PLATFORMS
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.model.chats import Chat
from pinard_core.model.errors import ConfigError
from pinard_core.model.health import Finding, failed, warning

# Under the doctor's own deadline, so that one platform that hangs does not hide the other's findings.
SECONDS = 18
_AT_ONCE = 5


async def examine(vignoble: Vignoble) -> list[Finding]:
    names = platforms(vignoble)
    each = await asyncio.gather(*(_platform(vignoble, name) for name in names))
    return [*(finding for found in each for finding in found), *judge_settings(names, _config(vignoble))]


async def _platform(vignoble: Vignoble, name: str) -> list[Finding]:
    title = PLATFORMS[name].title
    try:
        async with asyncio.timeout(SECONDS):
            return await PLATFORMS[name].checkup(vignoble.env, channels_of(vignoble, name))
    except TimeoutError:
        fix = "Check the network and any proxy, then try again."
        return [failed(title, f"There was no answer within {SECONDS} s.", fix)]
    except Exception as error:  # noqa: BLE001 (or the other platform's findings would be lost)
        fix = f"Check the variables that {title} reads, such as PINARD_{name.upper()}_API_URL."
        return [failed(title, f"The check broke: {type(error).__name__}: {error}", fix)]


async def try_live(vignoble: Vignoble, stop: asyncio.Event) -> list[Finding]:
    each = await asyncio.gather(*(_try_live(vignoble, name, stop) for name in platforms(vignoble)))
    return [finding for found in each for finding in found]


async def _try_live(vignoble: Vignoble, name: str, stop: asyncio.Event) -> list[Finding]:
    from pinard_bot.platforms.live import LiveTrial, Triable

    title = PLATFORMS[name].title
    subject = f"Live {title}"
    if not (channels := channels_of(vignoble, name)):
        return [failed(subject, "There is no channel to try.", f"Set `chat.{name}.channel` in vignes.yaml.")]
    try:
        platform = PLATFORMS[name].connect(vignoble.env)
        assert isinstance(platform, Triable), "its translator cannot work beside a running bot"
        return await LiveTrial(platform, title, channels[0]).run(stop)
    except Exception as error:  # noqa: BLE001 (or the other platform would not get to clean up)
        return [failed(subject, f"It could not be tried: {error}", f"Mend the other failures of {title}.")]


def judge_settings(with_tokens: Sequence[str], config: Config | None) -> list[Finding]:
    found = []
    for name, chat in config.chat if config else ():
        title, set_up = PLATFORMS[name].title, f"Run `pinard setup {name}`."
        if name not in with_tokens and (chat.channel or chat.bind):
            found.append(
                failed(f"{title} tokens", "vignes.yaml names a channel, but no token is set.", set_up)
            )
        elif config and name in with_tokens and not any(name in p.accounts for p in config.people.values()):
            text = f"Nobody in `people` has a {title} account, so everyone there is refused."
            found.append(warning(f"{title} people", text, set_up))
    if not (with_tokens or found):
        commands = " or ".join(f"`pinard setup {name}`" for name in PLATFORMS)
        text = f"Neither {' nor '.join(each.title for each in PLATFORMS.values())} is set up."
        found.append(warning("Chat", text, f"Run {commands}. `pinard chat` needs neither."))
    return found


def channels_of(vignoble: Vignoble, platform: str) -> list[str] | None:
    """The main channel, then the bound ones. None if the configuration cannot be read."""
    if not (config := _config(vignoble)):
        return None
    chat = getattr(config.chat, platform)
    return list(dict.fromkeys(filter(None, (chat.channel, *chat.bind))))


async def channel_findings(
    platform: Chat, channels: Sequence[str] | None, look: Callable[[str], Awaitable[Finding]]
) -> list[Finding]:
    if channels is not None and not channels:
        title = platform.title
        text = f"None is named, so sessions and asks that start elsewhere do not show in {title}."
        return [warning(f"{title} channel", text, f"Set `chat.{platform.name}.channel` in vignes.yaml.")]
    turn = asyncio.Semaphore(_AT_ONCE)

    async def in_turn(id: str) -> Finding:
        async with turn:
            return await look(id)

    return await asyncio.gather(*map(in_turn, channels or ()))


def _config(vignoble: Vignoble) -> Config | None:
    try:
        return last_good.load(vignoble).config
    except ConfigError:
        # The doctor reports the mistake itself.
        return None
