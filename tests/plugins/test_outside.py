"""Outside plugins at a path: their configuration, and what their faults can reach."""

import asyncio
import gc
import sys
import textwrap
import threading
from types import SimpleNamespace

import pytest

from pinard_core.config.plugins import PluginSettings
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load_with_warnings
from pinard_core.contracts.workspace import WorkspaceContract
from pinard_core.daemon.forges import Forges
from pinard_core.host.local import LocalHost
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.forge import Checks
from pinard_core.plugins import registry
from pinard_core.plugins.outside import found
from pinard_core.plugins.protocols.scm import (
    BranchChecks,
    Queueing,
    Rerunning,
    Updating,
    expires,
    fresh_git_env,
)
from pinard_core.plugins.target import Target
from tests.config.folders import repository
from tests.notifiers.endpoint import an_alert
from tests.support.site import eventually

FORGE = """
import asyncio, sys
from pinard_core.sdk import *
from pinard_test_gate import gate

class Settings(Options):
    greeting: str = "Hello"

class Forge:
    def __init__(self, context, options):
        self.context, self.greeting = context, options.greeting

    async def examine(self):
        if self.context.vigne == "api":
            {call}
        self.context.changed(7)
        return self.greeting

    def git_env(self, url):
        return {{"URL": url}}

    def number_in(self, url):
        raise KeyError(url)

    async def close(self):
        raise KeyError("closing")

def check(options, env):
    {check}

{top}
PLUGIN = Plugin(api={api}, description="A forge.", options=Settings, check=check, scm=Forge, tracker=Forge)
"""
YAML = """\
vignes:
  api: {{path: repo, scm: mine}}
  web: {{path: repo, scm: {other}}}
plugins:
  mine:
    path: mine.py
    slot: [scm, tracker]
    {line}
"""


@pytest.fixture(autouse=True)
def gate(monkeypatch):
    """What a plugin that hangs waits for."""
    module = type(sys)("pinard_test_gate")
    module.gate = threading.Event()
    monkeypatch.setitem(sys.modules, module.__name__, module)
    yield module.gate
    module.gate.set()


@pytest.fixture
def configure(tmp_path):
    repository(tmp_path / "repo")

    def configure(text, source):
        (tmp_path / "vignes.yaml").write_text(textwrap.dedent(text))
        (tmp_path / "mine.py").write_text(textwrap.dedent(source))
        return load_with_warnings(Vignoble(tmp_path))

    return configure


@pytest.fixture
def forges(configure, tmp_path):
    def build(line="", other="mine", **code):
        source = FORGE.format(**{"call": "pass", "check": "pass", "top": "", "api": 1} | code)
        config, warnings = configure(YAML.format(line=line, other=other), source)
        return Forges(Vignoble(tmp_path), config), warnings

    return build


async def test_it_gets_its_options_and_speaks_on_the_daemons_thread(forges):
    made, warnings = forges("greeting: Bonjour")
    told = asyncio.Queue()
    made.listeners.append(lambda *what: told.put_nowait((*what, threading.current_thread())))
    assert made.scm("api").git_env("there") == {"URL": "there"}
    assert (await made.scm("api").examine(), warnings) == ("Bonjour", ())
    assert await told.get() == ("api", 7, threading.current_thread())


OPTIONAL = """
class Forge(Forge):
    token = "old"
    def git_env(self, url): return {"TOKEN": self.token}
    def expires(self, url): return True
    async def renew(self): self.token = "new"
    async def dequeue(self, number): raise Refused(f"{number} stays.")
    async def update_branch(self, number, commit): 1 / 0
    async def branch_pipeline(self, branch): return Pipeline(checks="passed", name=branch)
"""


async def test_the_optional_methods_that_it_has_are_called_under_the_same_guard(forges):
    made, _ = forges(top=OPTIONAL)
    # After a restart, either may be a plugin's first call.
    assert await fresh_git_env(made.scm("web"), "there") == {"TOKEN": "new"}
    scm = made.scm("api")
    assert isinstance(scm, Queueing)
    with pytest.raises(PinardError, match="7 stays"):
        await scm.dequeue(7)

    assert isinstance(scm, Updating) and isinstance(scm, BranchChecks) and not isinstance(scm, Rerunning)
    assert (await scm.branch_pipeline("main")).checks is Checks.PASSED
    with pytest.raises(PinardError, match="failed in `update_branch`: ZeroDivisionError"):
        await scm.update_branch(7, "abc")


async def test_the_optional_methods_that_it_lacks_do_nothing(forges):
    scm = forges()[0].scm("api")
    assert (expires(scm, "there"), await fresh_git_env(scm, "there")) == (False, {"URL": "there"})
    assert (await scm.dequeue(7), await scm.describe(7, "Text")) == (None, None)
    assert not isinstance(scm, Updating | BranchChecks | Rerunning)


async def test_faults_in_calls_made_for_every_vigne_stop_nothing_and_its_thread_ends(forges, caplog):
    made, _ = forges()
    before = set(threading.enumerate())
    await made.scm("api").examine()
    [thread] = [one for one in set(threading.enumerate()) - before if one.name == "plugin mine"]
    assert made.tracker("api").number_in("https://elsewhere.invalid") is None
    await made.close()
    assert "`number_in`: KeyError" in caplog.text and "`close`: KeyError" in caplog.text
    await eventually(lambda: gc.collect() is not None and not thread.is_alive())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("1 / 0", r"failed in `examine`: ZeroDivisionError: division by zero \(mine.py:\d+\)"),
        ("sys.exit(3)", "SystemExit: 3"),
        ("raise asyncio.CancelledError", "cancelled itself"),
        ("return None", "NoneType is not what that returns"),
        ("await asyncio.Event().wait()", "did not finish `examine` within 0.3 s"),
        ("gate.wait()", "did not finish `examine` within 0.3 s"),
    ],
)
async def test_a_call_that_fails_or_hangs_is_named_and_another_vigne_goes_on(forges, call, cause):
    patient, _ = forges(call=call)
    made = forges("timeout_seconds: 0.3", call=call)[0] if "wait" in call else patient
    failing = asyncio.create_task(made.scm("api").examine())
    assert await patient.scm("web").examine() == "Hello"
    with pytest.raises(PinardError, match=f"The plugin 'mine' .*{cause}"):
        await failing


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ({"top": "import absent"}, "failed in its import: ModuleNotFoundError"),
        ({"top": "def"}, "failed in its import: SyntaxError"),
        ({"top": "sys.exit()"}, "failed in its import: SystemExit"),
        ({"top": "Plugin = dict"}, "has no manifest"),
        ({"api": 2}, "is for API 2"),
        ({"check": "raise ConfigError('Plug it in.')"}, "Plug it in"),
        ({"check": "[][0]"}, "failed in its check: IndexError"),
    ],
)
async def test_one_that_cannot_start_is_reported_and_stops_no_other(forges, code, cause):
    made, warnings = forges(other="local", **code)
    if "check" not in code:
        [warning] = warnings
        assert "line 2: vignes.api.scm" in warning and cause in warning
    with pytest.raises(PinardError, match=cause):
        await made.scm("api").examine()
    assert "with no server" in await made.scm("web").examine()


@pytest.mark.parametrize(("place", "doing"), [("top", "import"), ("check", "check")])
async def test_one_that_hangs_as_it_starts_works_once_it_has_finished(
    forges, gate, monkeypatch, place, doing
):
    with monkeypatch.context() as patch:
        patch.setattr(found, "BLOCKING_SECONDS", 0.3)
        made, _ = forges(**{place: "gate.wait()"})
        with pytest.raises(PinardError, match=f"did not finish its {doing}"):
            await made.scm("api").examine()
    gate.set()
    await eventually(lambda: not found._under_way)
    assert await made.scm("api").examine() == "Hello"


@pytest.mark.parametrize(
    ("change", "mistake"),
    [
        ({"line": "greting: Hi"}, r"vignes.yaml, line 8: plugins.mine.greting.*Did you mean 'greeting'"),
        ({"line": "timeout_second: 1"}, "Did you mean 'timeout_seconds'"),
        ({"line": "greeting: [a]"}, "line 8: plugins.mine.greeting.*one piece of text"),
        ({"other": "mien"}, "Did you mean 'mine'. Choose from: gitea, github, gitlab, local, mine."),
    ],
)
def test_a_mistake_has_its_line_and_the_nearest_name(forges, change, mistake):
    with pytest.raises(ConfigError, match=mistake):
        forges(**change)


@pytest.mark.parametrize(
    ("entry", "mistake"),
    [
        ("tmux: {path: mine.py, slot: runtime}", "built-in runtime, which no plugin replaces"),
        ("tmux: {colour: red}", "is built in"),
        ("mine: {path: mine.py}", "Add `slot`"),
        ("mine: {path: mine.py, slot: runtme}", "Did you mean 'runtime'"),
        ("mine:", "Install its package, or give its `path`"),
    ],
)
def test_a_wrong_entry_is_refused(configure, entry, mistake):
    with pytest.raises(ConfigError, match=f"line 3: .*{mistake}"):
        configure(f"vignes:\nplugins:\n  {entry}\n", "")


async def test_a_notifier_has_its_options_from_each_target(configure, gate):
    source = """
        from pinard_core.sdk import Options, Plugin

        class Settings(Options):
            file: str

        class Pen:
            def __init__(self, env, options):
                self.file, self.mark = options.file, env["MARK"]

            async def send(self, alert):
                with open(self.file, "w") as file:
                    file.write(self.mark + alert.title)

        PLUGIN = Plugin(api=1, description="A pen.", options=Settings, notifier=Pen)
    """
    text = "vignes:\nplugins: {pen: {path: mine.py, slot: notifier}}\nnotifiers: {log: {plugin: pen, %s}}"
    with pytest.raises(ConfigError, match="Did you mean 'file'"):
        configure(text % "fil: x", source)
    config = configure(text % "file: x", source).config
    file = config.plugins["pen"].path.with_name("told")
    config = configure(text % f"file: {file}", source).config
    await Target("log", config.notifiers["log"], lambda: {"MARK": "> "}, config.plugins).send(an_alert())
    assert file.read_text() == "> Run it?"


class TestGuardedWorkspace(WorkspaceContract):
    """The guard is no obstacle to a plugin that keeps its contract."""

    test_all_work_comes_back_as_it_was = None

    @pytest.fixture
    def driver(self, tmp_path):
        (file := tmp_path / "mine.py").write_text(
            "from pinard_core.sdk import Plugin\n"
            "from pinard_core.plugins.workspaces.clone import CloneWorkspace\n"
            "PLUGIN = Plugin(api=1, description='', workspace=lambda context, _: CloneWorkspace(context))"
        )
        plugins = {"mine": PluginSettings(path=file, slot="workspace")}
        return SimpleNamespace(plugin=registry.load("workspace", "mine", plugins))


async def test_an_agent_is_chosen_by_its_name_and_built_from_its_options(configure, tmp_path):
    source = """
        from pinard_core.sdk import AgentProfile, Options, Plugin

        class Settings(Options):
            program: str

        def profile(options):
            return AgentProfile(name="any", command=[options.program], install_hint="Ask Ops.")

        PLUGIN = Plugin(api=1, description="Ours.", options=Settings, agent=profile)
    """
    text = "agent: house\nvignes:\nplugins: {house: {path: mine.py, slot: agent, program: %s}}"
    host = LocalHost(Vignoble(tmp_path))
    configure(text % "git", source)
    assert await host.choose_agent("house", {}) == "house"
    configure(text % "no-such-program", source)
    with pytest.raises(ConfigError, match="Ask Ops"):
        await host.choose_agent("house", {})
