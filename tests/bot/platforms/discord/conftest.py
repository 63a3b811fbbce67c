"""The translator on the stand-in, or on simcord, which gives discord.py a server in memory."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from functools import partial

import discord
import pytest
import simcord

from pinard_bot.model.cards import said
from pinard_bot.model.platform import Post
from pinard_bot.platforms.discord.client import Client
from pinard_bot.platforms.discord.settings import PERMISSIONS
from pinard_bot.platforms.discord.translator import Discord, connect
from pinard_core.model.sessions import Origin
from tests.standins.discord import FakeDiscord
from tests.support.site import eventually


@dataclass
class Listener:
    arrivals: list = field(default_factory=list)
    problems: dict = field(default_factory=dict)
    asked: list = field(default_factory=list)
    suggested: dict = field(default_factory=dict)
    # Answered at once, as the shared path does with a bare `spawn`.
    react: object = None

    def received(self, incoming):
        self.arrivals.append(incoming)
        if self.react:
            self.react(incoming)

    def connected(self):
        self.problems["connection"] = ""

    def disconnected(self, problem):
        self.problems["connection"] = problem

    def limited(self, feature, problem):
        self.problems[feature] = problem

    async def suggest(self, *question):
        self.asked.append(question)
        return self.suggested


class Server:
    """One guild, in which everyone has just the permissions that Pinard asks for."""

    def __init__(self):
        self.listener = Listener()

    def client(self, **options):
        self.platform = Discord("unused", "unused")
        return Client(self.listener, partial(self.platform.attach, self.listener), **options)

    async def furnish(self, env):
        self.env, self.guild = env, env.create_guild()
        nothing_else = discord.PermissionOverwrite.from_pair(
            discord.Permissions(sum(PERMISSIONS.values())),
            discord.Permissions(discord.Permissions.all().value & ~sum(PERMISSIONS.values())),
        )
        nothing_else.use_application_commands = True
        self.channel = self.guild.create_text_channel(
            "dev", overwrites={self.guild.default_role: nothing_else}
        )
        self.person = self.guild.add_member(env.create_user("lead"))
        self.place = Origin(surface="discord", channel=str(self.channel.id))
        await env.settle()

    @property
    def last(self):
        return self.listener.arrivals[-1]

    async def restart(self, **options):
        await self.env.restart_bot(self.client(**options))

    async def post(self, card=None, *, where=None, key="a" * 24, **more):
        where = where or self.place
        post = Post(key=key, card=card or said("hello"), kind="notice", **more)
        return where.but(message=await self.platform.post(where, post))

    async def thread(self):
        root = await self.post(key="0" * 24)
        id = await self.platform.open_thread(root, "api--api-x1")
        await self.env.settle()
        return self.channel.threads[-1], self.place.but(thread=id)


@pytest.fixture
def serving():
    """Not an async fixture: simcord keeps its state in the context of the task that starts it."""

    @contextlib.asynccontextmanager
    async def serve(**options):
        server = Server()
        async with simcord.run(server.client(**options)) as env:
            await server.furnish(env)
            yield server

    return serve


class Wire:
    """The translator, connected to the stand-in."""

    def __init__(self, fake):
        self.fake, self.listener, self.platform = fake, Listener(), connect(fake.env)
        self.place = Origin(surface="discord", channel=fake.channel)

    async def arrival(self, sent):
        """What the translator made of a message or an interaction."""

        async def arrived():
            return next((each for each in self.listener.arrivals if each.id == f"discord:{sent.id}"), None)

        return await eventually(arrived, f"the arrival of {sent}")

    async def connection(self, up=True):
        async def reached():
            return "connection" in self.listener.problems and up != bool(self.listener.problems["connection"])

        await eventually(reached, "a connection" if up else "a lost connection")


@pytest.fixture
def wired(monkeypatch):
    # The translator points this at the stand-in.
    monkeypatch.setattr(discord.http.Route, "BASE", discord.http.Route.BASE)

    @contextlib.asynccontextmanager
    async def serve(prepare=lambda fake: None, **options):
        async with FakeDiscord(**options) as fake:
            prepare(fake)
            wire = Wire(fake)
            running = asyncio.create_task(wire.platform.run(wire.listener))
            try:
                await wire.connection()
                # Events come in order, so the guild is known once a message has come.
                await wire.arrival(await fake.say("1", "hello", channel=fake.dm("1")))
                yield wire
            finally:
                running.cancel()
                with contextlib.suppress(asyncio.CancelledError):
                    await running
        assert fake.violations == []

    return serve


@pytest.fixture
async def wire(wired):
    async with wired() as wire:
        yield wire
