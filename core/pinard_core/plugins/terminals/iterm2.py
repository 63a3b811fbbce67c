"""iTerm2, through its AppleScript dictionary."""

import shlex
import shutil
from collections.abc import Mapping, Sequence

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.model.text import headline
from pinard_core.system.processes import run

# Long enough for a person to answer macOS's question about automation.
_SECONDS = 120
# Values come as arguments, so that no text is ever read as AppleScript.
_SCRIPT = """\
on run {tabTitle, commandLine}
    tell application id "com.googlecode.iterm2"
        activate
        if (count of windows) is 0 then
            create window with default profile
        else
            tell current window to create tab with default profile
        end if
        tell current session of current window
            set name to tabTitle
            write text commandLine
        end tell
    end tell
end run
"""


class ITerm2:
    def __init__(self, vignoble: Vignoble) -> None:
        self._env = vignoble.env

    @staticmethod
    def check(env: Mapping[str, str]) -> str:
        if not (osascript := shutil.which("osascript", path=env.get("PATH"))):
            raise PinardError("iTerm2 runs only on macOS. Use `pinard attach SESSION` in any terminal.")
        return osascript

    async def open(self, title: str, argv: Sequence[str]) -> None:
        osascript = self.check(self._env)
        env = {name: value for name, value in self._env.items() if name in ("HOME", "PATH")}
        words = [osascript, "-", title, f"exec {shlex.join(argv)}"]
        finished = await run(words, env=env, within=_SECONDS, stdin=_SCRIPT.encode())
        if finished.code:
            raise PinardError(
                f"iTerm2 did not open a tab: {headline(finished.errors, 300)} Check that it is installed, "
                "and allowed under Privacy & Security, Automation."
            )
