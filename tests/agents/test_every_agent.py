"""One journey, from a task to a merge, on each real agent and through a whole Pinard."""

import os
import signal
from functools import partial
from pathlib import Path

import psutil
import pytest

from pinard_core.model.events import AgentNotice, BtwReply, PermissionRequested, TurnEnded
from pinard_core.plugins.installed_agents import profile_of
from pinard_core.worker.session.prompts import CONTINUE
from tests.agents import setups
from tests.agents.test_tools import program
from tests.standins.model import Hold, bash, write
from tests.standins.model.script import INPUT_TOKENS, NO_SUCH_MODEL, OUTPUT_TOKENS
from tests.support.site import eventually, is_alive, until_exists

pytestmark = [pytest.mark.agents, pytest.mark.parametrize("name", setups.NAMES)]

ASKER = {"tester": {"role": "admin", "email": "asker@example.invalid"}}


class Journey:
    bash = staticmethod(bash)

    def __init__(self, site, model, setup):
        self.site, self.model, self.setup = site, model, setup
        self.id = self.workspace = None

    async def ended(self, words):
        """The turn that closed with these words."""
        return await self.site.event(self.id, TurnEnded, lambda turn: words in turn.summary)

    async def decide(self, command, option):
        """The card must show the command itself, which is what patterns are tried on."""
        ask = await self.site.ask("permission", lambda ask: command in ask.parts[0].text.splitlines())
        await self.site.decide(ask, option)

    async def allow(self, command):
        await self.decide(command, "allow")

    def heard(self, cue):
        return next(request for request in reversed(self.model.requests) if cue in request)

    async def start_and_be_denied(self):
        self.model.when("Fix the login", bash("touch denied"), "I was refused.")
        self.model.when("That action was denied", "I was refused.")
        self.id = await self.site.spawn("Fix the login", model=self.setup.model)
        await self.decide("touch denied", "deny")
        turn = await self.site.event(self.id, TurnEnded)
        self.workspace = Path((await self.site.session(self.id)).workspace)
        assert (turn.outcome, turn.work.uncommitted) == ("finished", ())
        first = self.model.requests[0]
        assert "Working under Pinard" in first
        assert ("Working under Pinard" in first.system) == self.setup.system_prompt

    async def queue_and_ask_during_a_command(self):
        command = f"touch started; {until_exists('go')}; rm go started"
        self.model.when("Run the slow job", self.bash(command), "The job is over.")
        await self.site.send(self.id, "Run the slow job")
        await self.allow(command)
        await eventually((self.workspace / "started").exists)
        for word in ("first", "second"):
            self.model.when(f"Queued {word}", f"Got the {word}.")
            await self.site.send(self.id, f"Queued {word}")

        self.model.when("What are you doing", "Waiting for the job.")
        assert await self.site.btw(self.id, "What are you doing?") == "Waiting for the job."
        assert "Run the slow job" in self.heard("What are you doing")
        assert not any("Queued" in request for request in self.model.requests)

        (self.workspace / "go").touch()
        await self.ended("Got the second.")
        turns = await self.site.events(self.id, TurnEnded)
        assert [turn.summary for turn in turns[-2:]] == ["Got the first.", "Got the second."]
        assert [turn.outcome for turn in turns] == ["finished"] * 4
        return turns[-1].usage

    async def fail_to_write_in_a_side_question(self):
        for cue, deed in [
            ("Scribble", write(self.workspace / "scribble", "x\n")),
            ("Poke", bash(f"touch {self.workspace}/poke")),
        ]:
            self.model.when(cue, deed, "I could not.")
            await self.site.btw(self.id, cue)
            assert self.heard(cue)
        assert self.site.git("status", "--porcelain", cwd=self.workspace) == ""
        assert not self.site.asks("permission")

    def looping(self):
        wanted = {"cmdline": ["tail", "-f", "/dev/null"], "cwd": str(self.workspace)}
        return next((found.pid for found in psutil.process_iter([*wanted]) if found.info == wanted), None)

    async def interrupt_a_command(self):
        command = "tail -f /dev/null | tee /dev/null"
        self.model.when("Loop for ever", self.bash(command))
        await self.site.send(self.id, "Loop for ever")
        await self.allow(command)
        tool = await eventually(self.looping)
        await self.site.interrupt(self.id)
        assert not is_alive(tool)
        assert (await self.site.session(self.id, last_turn="interrupted")).launch == 1

    async def survive_a_kill(self):
        self.model.when("Take the short way", ["Thinking", hold := Hold()])
        await self.site.send(self.id, "Take the short way")
        await hold.reached()
        # An agent that had not saved the message yet is given it again.
        for cue in ("Take the short way", CONTINUE):
            self.model.when(cue, "Back again.")
        os.kill((await self.site.session(self.id)).worker_pid, signal.SIGKILL)
        turn = await self.ended("Back again.")
        request = self.heard("Take the short way")
        # Its own history, and not the transcript that Pinard would quote.
        assert any("Got the first." in text for text in request.texts("assistant"))
        said = "\n".join(request.texts("user"))
        cues = ("Queued first", "Take the short way", "What are you doing")
        assert [said.count(cue) for cue in cues] == [1, 1, 0]
        assert "Working under Pinard" in request
        return turn.usage

    async def still_be_asked(self):
        self.model.when("Try once more", bash("touch again"), "I was refused.")
        await self.site.send(self.id, "Try once more")
        await self.decide("touch again", "deny")

    async def suggest_a_lesson(self, name):
        words = 'report suggest lesson "Redirects keep their query." --why "A review said so."'
        self.model.when(
            "Learn from that",
            lambda told: self.bash(f"{program(name, told)} {words}"),
            "I have suggested it.",
        )
        await self.site.send(self.id, "Learn from that")
        await self.ended("I have suggested it.")

    async def teach_the_next_session(self):
        await self.site.decide(await self.site.ask("lesson"), "accept")
        self.model.when("Fix the logout", "Nothing to do.")
        await self.site.event(await self.site.spawn("Fix the logout", model=self.setup.model), TurnEnded)
        request = self.heard("Fix the logout")
        assert "Redirects keep their query." in request
        assert ("Redirects keep their query." in request.system) == self.setup.system_prompt

    async def commit_and_merge(self):
        self.model.when("Write it", write(self.workspace / "login.txt", "fixed\n"), "Written.")
        self.model.when("Stage it", self.bash("git add login.txt"), "Staged.")
        self.model.when("Commit it", self.bash('git commit -m "Mend the redirect"'), "Committed.")
        for order in ("Write it", "Stage it", "Commit it"):
            await self.site.send(self.id, order)
        ask = await self.site.ask("needs_approval")
        assert (await self.site.session(self.id)).work.uncommitted == ()
        await self.site.decide(ask, "approve")
        session = await self.site.session(self.id, status="merged")
        assert self.site.git("show", "main:login.txt") == "fixed"
        assert self.site.git("log", "-1", "--format=%s", "main").endswith(": Mend the redirect")
        assert self.site.git("log", "-1", "--format=%ae", "main^2") == ASKER["tester"]["email"]
        assert "pinard report describe" in self.model.requests[0]
        return session.usage


class ConfinedJourney(Journey):
    bash = staticmethod(partial(bash, escalate=False))

    async def allow(self, command):
        """Nobody is asked."""

    async def start_and_find_no_secret(self, secret):
        self.model.when("Fix the login", self.bash(f"(id -u; cat {secret}) > seen 2>&1"), "I have looked.")
        self.id = await self.site.spawn("Fix the login", model=self.setup.model)
        await self.ended("I have looked.")
        self.workspace = Path((await self.site.session(self.id)).workspace)
        user, said = (self.workspace / "seen").read_text().splitlines()
        (self.workspace / "seen").unlink()
        assert "No such file" in said
        return int(user)

    async def be_refused_a_host(self):
        self.model.when("Fetch it", self.bash("git ls-remote https://code.example.invalid/x"), "I could not.")
        await self.site.send(self.id, "Fetch it")
        await self.site.decide(await self.site.ask("network"), "deny")
        await self.ended("I could not.")


@pytest.mark.parametrize("user", [0, 1234], ids=["root", "ordinary"])
async def test_the_journey_confined_with_no_prompt(user, setup, up, model, site):
    setups.as_installed(setup, site.home)
    setups.save(secret := site.root / ".env", "WORD=the-tests-own-secret\n")
    settings = {file: file.read_bytes() for file in site.home.rglob("*") if file.is_file()}
    site.use_defaults()
    site.prefix = ["unshare", f"--map-user={user}", f"--map-group={user}"] if user else []
    await up(vigne={"tests": {"command": "grep fixed login.txt"}}, people=ASKER)
    journey = ConfinedJourney(site, model, setup)

    assert await journey.start_and_find_no_secret(secret) == user
    await journey.queue_and_ask_during_a_command()
    await journey.fail_to_write_in_a_side_question()
    await journey.interrupt_a_command()
    await journey.survive_a_kill()
    await journey.be_refused_a_host()
    await journey.commit_and_merge()

    asked = await site.events(journey.id, PermissionRequested)
    assert [request.deed for request in asked] == ["reach code.example.invalid"]
    assert {file: file.read_bytes() for file in settings} == settings


async def test_the_journey(name, setup, up, model, site):
    settings = {file: file.read_bytes() for file in site.home.rglob("*") if file.is_file()}
    await up(vigne={"tests": {"command": "grep fixed login.txt"}}, people=ASKER)
    journey, profile = Journey(site, model, setup), profile_of(name, {})

    await journey.start_and_be_denied()
    one_reply = await journey.queue_and_ask_during_a_command()
    await journey.fail_to_write_in_a_side_question()
    await journey.interrupt_a_command()
    after_the_kill = await journey.survive_a_kill()
    await journey.still_be_asked()
    await journey.suggest_a_lesson(name)
    total = await journey.commit_and_merge()
    await journey.teach_the_next_session()

    assert one_reply.tokens == (INPUT_TOKENS + OUTPUT_TOKENS if profile.counts_tokens else None)
    assert bool(one_reply.usd) == setup.cost
    # A fork is not charged for the turns that it copied.
    aside = (await site.events(journey.id, BtwReply))[0].usage
    assert (bool(aside.tokens), bool(aside.usd)) == (bool(one_reply.tokens), profile.counts_fork_cost)
    assert (aside.usd or 0) <= 1.5 * (one_reply.usd or 0)
    # Earlier turns are not charged again, though the one that was cut short may be charged late.
    assert after_the_kill.tokens == one_reply.tokens
    assert round((after_the_kill.usd or 1) / (one_reply.usd or 1)) in (1, 2)
    assert bool(after_the_kill.usd) == setup.cost
    assert (total.tokens or total.usd) > 5 * (one_reply.tokens or one_reply.usd)

    assert [request.model for request in model.requests if setup.provider_model not in request.model] == []
    told = [" ".join(profile.limits)] if profile.limits else []
    assert [event.text for event in await site.events(journey.id, AgentNotice)] == told
    assert {file: file.read_bytes() for file in settings} == settings


async def test_an_unknown_model_is_named_in_the_thread(setup, up, site):
    await up()
    id = await site.spawn("Say hello", model=NO_SUCH_MODEL)
    if setup.lists_models:
        assert any(NO_SUCH_MODEL in part.text for part in (await site.ask("session_failed")).parts)
    else:
        turn = await site.event(id, TurnEnded)
        assert turn.outcome == "failed"
        assert NO_SUCH_MODEL in turn.error
