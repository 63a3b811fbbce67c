"""Aider's terminal, with nobody at it."""

from typing import Any

from aider.io import InputOutput


class Console(InputOutput):  # type: ignore[misc]
    """It prints nothing and declines every offer, such as to open a browser or install a package."""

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
