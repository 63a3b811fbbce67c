"""Runs on Aider's interpreter. Aider reads its own settings; each turn then gets a coder of its own."""

import copy
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import aider.main
from aider.io import InputOutput
from aider.repo import GitRepo
from aider.repomap import RepoMap

from pinard_core.agent_side.bridges.aider.coders import Editor, Memory, Reader, Speaker
from pinard_core.agent_side.bridges.server import Server, bridge_folder
from pinard_core.agent_side.bridges.session import Session
from pinard_core.agent_side.bridges.turn import Turn
from pinard_core.agent_side.bridges.wire import AUTH_REQUIRED, AgentError, Json

# The coders override Aider's inner methods. In another series, an edit might get past them unasked.
_SERIES = "0.86"
# With git on, Aider's start would write to the repository's configuration, which worktrees share.
_OPTIONS = ("--no-git", "--no-analytics", "--no-check-update", "--no-show-model-warnings", "--no-gui")
# These would act without asking, or outlive the turn.
_OFF = (
    "auto_commits",
    "dirty_commits",
    "auto_lint",
    "auto_test",
    "auto_copy_context",
    "restore_chat_history",
    "num_cache_warming_pings",
)
_HOW = (
    "The commands in your ```bash blocks are run, after your edits, and you are shown their output. "
    "Nothing is committed unless you run git yourself.\n"
)


class Console(InputOutput):  # type: ignore[misc]
    """Aider's terminal, with nobody at it. It prints nothing and declines every offer, such as to install."""

    def __init__(self, *_: object, **options: Any) -> None:
        kept = {name: options[name] for name in ("encoding", "line_endings") if name in options}
        super().__init__(pretty=False, fancy_input=False, **kept)
        self.kept = kept
        self.complaints: list[str] = []

    def confirm_ask(self, *_: object, **__: object) -> bool:
        return False

    def tool_output(self, *_: object, **__: object) -> None:
        pass

    def tool_error(self, message: str = "", strip: bool = True) -> None:
        self.complaints.append(str(message).strip())

    tool_warning = tool_error


class AiderBridge(Server):
    takes_images = False

    def __init__(self, options: Sequence[str]) -> None:
        super().__init__("aider", bridge_folder())
        # Aider prints each reply.
        sys.stdout = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
        # Aider joins this to the worktree's path, where the cache would pass for the agent's work.
        RepoMap.TAGS_CACHE_DIR = str(bridge_folder() / "tags")
        self._options = options
        self._configured: Any = None

    def on_opened(self, session: Session) -> Json:
        self._configured = self._configured or _configure(self._options)
        if session.parent:
            Memory.of(session.parent).save(session)
        return {}

    def play(self, turn: Turn) -> None:
        # Aider cannot be woken from a request, or from the pause before its retry.
        turn.wait_for(lambda: self._coder(turn).converse())

    def _coder(self, turn: Turn) -> Speaker:
        session, configured = turn.session, self._configured
        memory, console = Memory.of(session), Console(**configured.io.kept)
        model = copy.copy(configured.main_model)
        if configured.stream:
            model.extra_params = (model.extra_params or {}) | {"stream_options": {"include_usage": True}}
        rules = (model.system_prompt_prefix, session.rules, None if session.read_only else _HOW)
        model.system_prompt_prefix = "\n".join(filter(None, rules))
        options = (
            configured.original_kwargs
            | dict.fromkeys(_OFF, False)
            | {
                "use_git": True,
                "repo": GitRepo(console, [], str(turn.cwd), str(turn.cwd / ".aiderignore")),
                "commands": None,
                "fnames": [file for file in {*memory.files, *configured.abs_fnames} if Path(file).is_file()],
                "add_gitignore_files": True,
                "done_messages": memory.messages,
                # A side question is not charged for the turns that it copied.
                "total_cost": 0.0 if session.read_only else memory.dollars,
            }
        )
        return (Reader if session.read_only else Editor)(turn, model, console, **options)


def _configure(options: Sequence[str]) -> Any:
    if not aider.__version__.startswith(f"{_SERIES}."):
        raise AgentError(f"Pinard works with Aider {_SERIES} only, and this is {aider.__version__}")
    console = None

    def make_console(*arguments: object, **settings: object) -> Console:
        nonlocal console
        return (console := Console(*arguments, **settings))

    aider.main.InputOutput = make_console
    coder = aider.main.main([*options, *_OPTIONS], return_coder=True)
    # Aider's own hook offers to file a bug report, and reads the answer from standard input.
    sys.excepthook = sys.__excepthook__
    if coder is None or isinstance(coder, int):
        why = " ".join(console.complaints) if console else "Aider did not start"
        raise AgentError(why, AUTH_REQUIRED) if "API key" in why else AgentError(why)
    if missing := coder.main_model.missing_keys:
        raise AgentError(f"{coder.main_model.name} needs {', '.join(missing)}", AUTH_REQUIRED)
    return coder
