r"""The tests' agent: `python tests/standins/puppet.py [FLAGS]`, or `command(...)` for that argv.

It obeys the lines of its prompt that start with `!`, and with none answers `echo: <last line>`.
What several orders say is joined by line breaks. In TEXT, `\n` stands for a line break.

    !say TEXT           says it
    !repeat N TEXT      says it N times over, in one chunk
    !stream N           says "0 ", "1 ", ... in N chunks
    !run CMD            asks, runs it by sh in its own process group, says the output or "denied"
    !do CMD             the same without asking
    !quietly CMD        the same without asking, and says nothing
    !write PATH TEXT    asks, writes, says "wrote PATH" or "denied"
    !commit PATH TEXT   writes and commits without asking, says "committed PATH"
    !wait PATH          holds the turn until PATH exists or, if it is a FIFO, is written to
    !tool NAME [JSON]   calls a tool of the first MCP server, says "NAME: TEXT" or "NAME failed: TEXT"
    !spend N [USD]      reports N tokens for the turn, and adds USD to the conversation's cost
    !crash              exits with status 1
    !error TEXT         ends the turn with a JSON-RPC error
    !plan STEP; STEP    sends a plan; a step starts with + if it is done, and with > if it is under way
    !hand-over TEXT     asks to leave its plan mode, with that plan
    !image              answers with a PNG, which is `PNG`
    !nothing            says nothing
    !signed-out PATH    fails this turn and all of this process's later ones with a 401, unless PATH exists
    !full               fails this turn and all of the conversation's later ones, until it gets /compact
    !junk               prints a line that is not JSON

Each flag is also a variable: `--no-fork` is `PUPPET_NO_FORK=1`.

    --log=FILE          JSON lines {time, pid, cwd, method, params}: "start" (with env and argv), each
                        message from the client, and "response" for its answers to permission requests
    --state=DIR         where conversations are kept; by default beside the log, or in the temporary folder
    --script=FILE       JSON {PHRASE: [ORDER]}: it obeys the orders of the first phrase that its prompt has
    --no-fork, --no-load
    --compacts          it advertises the command /compact
    --auth-required     session/new fails with -32000
    --die-at-start      exits with status 1 before reading anything
    --leave-running     a cancelled command runs on until session/close, as with Codex
    --models=A,B        the models that session/set_model takes; with none it lacks that method
    --never-ask         every session, loaded or forked too, asks nothing until its mode is set to "default"
"""

import base64
import json
import os
import select
import subprocess
import sys
import time
from pathlib import Path

from pinard_bot.app.demo.acp_agent import AUTH_REQUIRED, Agent, AgentError, Cancelled

FLAGS = (
    "log",
    "state",
    "script",
    "models",
    "no_fork",
    "no_load",
    "auth_required",
    "die_at_start",
    "leave_running",
    "never_ask",
    "compacts",
)
POLL_SECONDS = 0.005
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def command(**flags):
    """The argv that starts the puppet: `command(log=path, no_fork=True)`."""
    options = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items() if value]
    return [sys.executable, str(Path(__file__).resolve()), *options]


def entries(log, method=None):
    """The log's entries so far, or those of one method."""
    lines = Path(log).read_text().split("\n")[:-1] if Path(log).exists() else []
    return [entry for entry in map(json.loads, lines) if method in (None, entry["method"])]


def prompts(log):
    """The text of every prompt so far, those to forks included."""
    blocks = [entry["params"]["prompt"] for entry in entries(log, "session/prompt")]
    return ["\n".join(block["text"] for block in prompt if block["type"] == "text") for prompt in blocks]


def pids(log):
    """The process id of each start."""
    return [entry["pid"] for entry in entries(log, "start")]


def environments(log):
    """The environment of each start."""
    return [entry["params"]["env"] for entry in entries(log, "start")]


def decisions(log):
    """The answer to each permission request: "allow-once", "allow-with-updates", "reject" or "cancelled"."""
    outcomes = [entry["params"]["outcome"] for entry in entries(log, "response") if entry["params"]]
    return [outcome.get("optionId", outcome["outcome"]) for outcome in outcomes]


# By conversation, since this process started.
_SPENT = {}
# The error with which each prompt fails: by conversation, or under None for all.
_FAILING = {}


def _unescape(text):
    return text.replace("\\n", "\n")


class Orders:
    """One method for each `!` word."""

    def __init__(self, turn, wire):
        self._turn = turn
        self._wire = wire
        self._separator = ""

    def _say(self, text):
        self._turn.say(self._separator + text)
        self._separator = "\n"

    def say(self, text):
        self._say(_unescape(text))

    def repeat(self, rest):
        count, _, text = rest.partition(" ")
        self.say(text * int(count))

    def stream(self, count):
        for number in range(int(count)):
            (self._turn.say if number else self._say)(f"{number} ")

    def run(self, line, ask=True):
        ran = self._turn.run(line, ask=ask)
        self._say(ran.output.rstrip("\n") if ran else "denied")

    def do(self, line):
        self.run(line, ask=False)

    def quietly(self, line):
        self._turn.run(line, ask=False)

    def write(self, rest):
        path, _, text = rest.partition(" ")
        self._say(f"wrote {path}" if self._turn.write(path, _unescape(text)) else "denied")

    def commit(self, rest):
        from shlex import quote

        path, _, text = rest.partition(" ")
        self._turn.write(path, _unescape(text), ask=False)
        git = "git -c user.name=Puppet -c user.email=puppet@example.invalid -c commit.gpgsign=false"
        line = f"git add -- {quote(path)} && {git} commit -qm {quote(f'Write {path}')}"
        ran = self._turn.run(line, ask=False)
        if ran.status:
            raise AgentError(f"could not commit {path}: {ran.output}")
        self._say(f"committed {path}")

    def wait(self, name):
        path = self._turn.cwd / name
        if not path.is_fifo():
            self._until(lambda: path.exists() or self._turn.cancelled.wait(POLL_SECONDS))
            return
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as fifo:
            self._until(lambda: select.select([fifo], [], [], POLL_SECONDS)[0])

    def _until(self, released):
        while not (released() or self._turn.cancelled.is_set()):
            pass
        if self._turn.cancelled.is_set():
            raise Cancelled

    def tool(self, rest):
        name, _, arguments = rest.partition(" ")
        server = self._turn.session.mcp_servers[0]
        env = os.environ | {variable["name"]: variable["value"] for variable in server["env"]}
        params = {"name": name, "arguments": json.loads(arguments or "{}")}
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        argv, pipe = [server["command"], *server["args"]], subprocess.PIPE
        with subprocess.Popen(argv, env=env, stdin=pipe, stdout=pipe, text=True) as process:
            print(request, file=process.stdin, flush=True)
            result = json.loads(process.stdout.readline())["result"]
        if self._turn.cancelled.is_set():
            raise Cancelled
        self._say(f"{name}{' failed' if result['isError'] else ''}: {result['content'][0]['text']}")

    def spend(self, rest):
        tokens, _, dollars = rest.partition(" ")
        self._turn.result["usage"] = {"totalTokens": int(tokens)}
        if dollars:
            session = self._turn.session.id
            _SPENT[session] = total = _SPENT.get(session, 0) + float(dollars)
            cost = {"amount": total, "currency": "USD"}
            update = {"sessionUpdate": "usage_update", "used": int(tokens), "size": 200000, "cost": cost}
            self._wire.update(session, update)

    def crash(self, _):
        print("puppet: crashing as told", file=sys.stderr, flush=True)
        os._exit(1)

    def error(self, text):
        raise AgentError(text)

    def plan(self, steps):
        statuses = {"+": "completed", ">": "in_progress"}
        entries = [
            {"content": step.lstrip("+> "), "priority": "medium", "status": statuses.get(step[0], "pending")}
            for step in steps.split("; ")
        ]
        self._wire.update(self._turn.session.id, {"sessionUpdate": "plan", "entries": entries})

    def hand_over(self, plan):
        self._turn.begin("ExitPlanMode", kind="switch_mode", rawInput={"plan": _unescape(plan)})

    def image(self, _):
        image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
        self._wire.update(self._turn.session.id, {"sessionUpdate": "agent_message_chunk", "content": image})

    def nothing(self, _):
        pass

    def signed_out(self, path):
        if not (self._turn.cwd / path).exists():
            _FAILING[None] = "API Error: 401 OAuth token has expired"
            self.error(_FAILING[None])

    def full(self, _):
        _FAILING[self._turn.session.id] = "Prompt is too long: 200,401 tokens > 200,000 maximum"
        self.error(_FAILING[self._turn.session.id])

    def junk(self, _):
        self._wire.write("this is not JSON")


class Puppet(Agent):
    def __init__(self, flags):
        self._flags = flags
        mode = "auto" if "never_ask" in flags else "default"
        super().__init__(self._obey, name="puppet", sessions_dir=_sessions_dir(flags), mode=mode)
        if "no_fork" in flags:
            del self.methods["session/fork"]
        if "no_load" in flags:
            del self.methods["session/load"]
        if "auth_required" in flags:
            self.methods["session/new"] = _refuse
        if "models" in flags:
            self.methods["session/set_model"] = self._set_model

    def _set_model(self, params):
        if params["modelId"] not in self._flags["models"].split(","):
            raise AgentError("unknown model")
        return {}

    def record(self, method, params):
        if "log" in self._flags:
            entry = {"time": time.time(), "pid": os.getpid(), "cwd": str(Path.cwd())}
            # One unbuffered append, since several puppets may share a log.
            with Path(self._flags["log"]).open("ab", buffering=0) as log:
                log.write(json.dumps({**entry, "method": method, "params": params}).encode() + b"\n")

    def receive(self, message):
        self.record(message.get("method", "response"), message.get("params", message.get("result")))
        super().receive(message)

    def on_cancelled(self, session):
        if "leave_running" not in self._flags:
            super().on_cancelled(session)

    def on_opened(self, session):
        if "compacts" in self._flags:
            commands = [{"name": "compact", "description": "Summarize the conversation"}]
            update = {"sessionUpdate": "available_commands_update", "availableCommands": commands}
            self.wire.update(session.id, update)
        return super().on_opened(session)

    def _obey(self, turn):
        if turn.prompt == "/compact" and "compacts" in self._flags:
            _FAILING.pop(turn.session.id, None)
        if error := _FAILING.get(None) or _FAILING.get(turn.session.id):
            raise AgentError(error)
        lines = turn.prompt.strip().split("\n")
        if "script" in self._flags:
            script = json.loads(Path(self._flags["script"]).read_text())
            lines = next((orders for phrase, orders in script.items() if phrase in turn.prompt), lines)
        told = [line[1:].partition(" ") for line in lines if line.startswith("!")]
        if not told:
            turn.say(f"echo: {lines[-1]}")
        orders = Orders(turn, self.wire)
        for word, _, rest in told:
            getattr(orders, word.replace("-", "_"))(rest)


def _refuse(_):
    raise AgentError("Authentication required", AUTH_REQUIRED)


def _sessions_dir(flags):
    if "state" in flags:
        return Path(flags["state"])
    if "log" in flags:
        return Path(flags["log"] + ".sessions")
    return Path(os.environ.get("TMPDIR", "/tmp"), f"pinard-puppet-{os.getuid()}")


def _read_flags(argv, env):
    flags = {name: value for name in FLAGS if (value := env.get(f"PUPPET_{name.upper()}"))}
    for argument in argv:
        option, _, value = argument.partition("=")
        name = option.removeprefix("--").replace("-", "_")
        if name not in FLAGS:
            sys.exit(f"puppet: unknown flag {argument}; a value follows an equals sign, as in --log=FILE")
        flags[name] = value
    return flags


def main():
    flags = _read_flags(sys.argv[1:], os.environ)
    puppet = Puppet(flags)
    puppet.record("start", {"env": dict(os.environ), "argv": sys.argv[1:]})
    if "die_at_start" in flags:
        sys.exit("puppet: dying at start as told")
    puppet.serve()


if __name__ == "__main__":
    main()
