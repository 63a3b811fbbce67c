"""Typing a step into each interface. `run` returns at the answer, and raises if the verb is refused."""

import re
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, Protocol

from playwright.async_api import Page

from benchmarks.verbs.stage import ADMIN
from benchmarks.verbs.steps import Step
from pinard_bot.platforms.discord.commands import path_of
from pinard_core.verbs import Surface
from tests.journeys.surfaces.team import ACCOUNTS
from tests.standins.discord import FakeDiscord
from tests.standins.slack import FakeSlack
from tests.support.site import Site

# Submits the line, and gives the text of the next card.
_SUBMIT = """(line) => new Promise((resolve) => {
  const log = document.querySelector('[role=log]'), box = document.querySelector('form.prompt input');
  const earlier = log.querySelector('.card');
  const observer = new MutationObserver(() => {
    const card = log.querySelector('.card');
    if (card === earlier) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(card.textContent)));
  });
  observer.observe(log, {subtree: true, childList: true});
  box.value = line;
  box.form.requestSubmit();
})"""


class RefusedError(Exception):
    pass


class Interface(Protocol):
    name: str
    surface: Surface

    async def run(self, step: Step, words: list[str]) -> None: ...


def takes(interface: Interface, step: Step) -> bool:
    return interface.name in step.only if step.only else interface.surface in step.verb.on


@dataclass
class CommandLine:
    site: Site
    name = "Command line"
    surface = "cli"

    async def run(self, step: Step, words: list[str]) -> None:
        if (ran := await self.site.pinard(*words, status=None)).status:
            raise RefusedError(ran.err)


async def _answered(fake: FakeSlack | FakeDiscord, user: str, step: Step, typing: Awaitable[object]) -> None:
    """The step before may still be answering, so only the lack of a fitting answer tells a refusal."""

    def shown() -> list[Any]:
        return [*fake.private(user), *(fake.messages() if step.in_public else ())]

    earlier = set(shown())
    await typing
    await fake.until(lambda: any(re.search(step.says, one.text) for one in shown() if one not in earlier))


@dataclass
class Slack:
    fake: FakeSlack
    name = "Slack"
    surface = "chat"

    async def run(self, step: Step, words: list[str]) -> None:
        user = ACCOUNTS[ADMIN]["slack"]
        await _answered(self.fake, user, step, self.fake.command(user, " ".join(words)))


@dataclass
class Discord:
    fake: FakeDiscord
    name = "Discord"
    surface = "chat"

    async def run(self, step: Step, words: list[str]) -> None:
        user, path = ACCOUNTS[ADMIN]["discord"], path_of(words[0])
        arguments = [word for word in words[1:] if not word.startswith("--")]
        switches = {word.removeprefix("--"): True for word in words if word.startswith("--")}
        options = dict(zip(self.fake.options(path), arguments, strict=False)) | switches
        await _answered(self.fake, user, step, self.fake.command(user, path, **options))


@dataclass
class CommandBox:
    page: Page
    name = "Dashboard"
    surface = "chat"

    async def run(self, step: Step, words: list[str]) -> None:
        if not re.search(step.says, answer := await self.page.evaluate(_SUBMIT, " ".join(words))):
            raise RefusedError(answer)
