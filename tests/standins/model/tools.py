"""Running a command and writing a file, in the words of whichever agent is asking."""

from dataclasses import dataclass

from tests.standins.model.script import Call

SHELLS = (
    "Bash",
    "bash",
    "exec_command",
    "shell_command",
    "run_shell_command",
    "run_terminal_command",
    "run_terminal_cmd",
)
WRITERS = ("Write", "write", "write_file")
FILLERS = {"string": "scripted", "boolean": False, "integer": 60_000, "number": 60_000}


class Intent:
    """Where the request lists no tool for it, the call is made all the same, for the agent to refuse."""

    def spell(self, conversation):
        raise NotImplementedError


@dataclass(frozen=True)
class Shell(Intent):
    command: str
    escalate: bool

    def spell(self, conversation):
        if _edits_in_text(conversation):
            return f"\n```bash\n{self.command}\n```\n"
        known = {("command", "cmd"): self.command}
        if self.escalate:
            known |= {("sandbox_permissions",): "require_escalated", ("justification",): "Scripted"}
        return _call(conversation, SHELLS, known) or Call("Bash", {"command": self.command})


@dataclass(frozen=True)
class Write(Intent):
    path: str
    text: str

    def spell(self, conversation):
        if _edits_in_text(conversation):
            return f"\n{self.path}\n```\n<<<<<<< SEARCH\n=======\n{self.text}>>>>>>> REPLACE\n```\n"
        known = {("file_path", "filePath", "path"): self.path, ("content", "contents"): self.text}
        if call := _call(conversation, WRITERS, known):
            return call
        if "apply_patch" in conversation.tools:
            lines = "".join(f"+{line}\n" for line in self.text.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {self.path}\n{lines}*** End Patch\n"
            takes_json = conversation.schemas["apply_patch"].get("properties")
            return Call("apply_patch", {next(iter(takes_json)): patch} if takes_json else patch)
        return Call("Write", {"file_path": self.path, "content": self.text})


def bash(command, *, escalate=True):
    """`escalate` asks to leave the sandbox, where the tool has one: Codex asks a person only then."""
    return Shell(command, escalate)


def write(path, text):
    return Write(str(path), text)


def _edits_in_text(conversation):
    """Aider has no tools. It reads edits and commands out of the reply."""
    return not conversation.tools and "*SEARCH/REPLACE block*" in conversation.system


def _call(conversation, names, known):
    for name in filter(conversation.schemas.__contains__, names):
        schema = conversation.schemas[name]
        properties = schema["properties"]
        given = {key: value for keys, value in known.items() for key in keys if key in properties}
        missing = [key for key in schema.get("required", ()) if key not in given]
        return Call(name, {key: FILLERS[properties[key]["type"].lower()] for key in missing} | given)
    return None
