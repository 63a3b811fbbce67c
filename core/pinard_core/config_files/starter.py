"""The first vignes.yaml for a repository."""

import json
import re

from pinard_core.config_files.repository import Origin
from pinard_core.model.chats import usual_chat

Settings = dict[str, str | tuple[str, ...]]

HEADING = "# `pinard check` validates this file. Secrets go in .env beside it, never here."
_MEANINGS = {
    "post_create": "Run in each new workspace.",
    "tests": "With no `repo`, this must pass on the merged result before anyone is asked to approve.",
    "network": "The hosts that the trial used. Any other is asked for.",
    "ignore": "What the tests leave behind, which is not the agent's work.",
}
_TEMPLATE = """\
# agent: claude-code    # by default, the first supported agent that is installed
# max_workers: 8        # agents at once; further spawns queue
{host}
vignes:
  {name}:
    path: {path}
{repo}\
    # With no `repo`, approved work is merged into this branch, on this machine.
    default_branch: {branch}
{project}\
    # agent_rules_file: AGENTS.md

# Only those listed can use chat. `pinard setup` adds the first. Roles: viewer, operator, approver, admin.
# people:
#   your-name: {{role: admin, {chat.name}: {chat.ids.example_user}}}

# Where sessions that did not start in {chat.title} appear.
# chat:
#   {chat.name}: {{channel: {chat.ids.example_channel}}}
"""


def starter(
    name: str, path: str, branch: str, origin: Origin | None, settings: Settings, failed: Settings
) -> str:
    """The file's text. `failed` is a guess that did not work, and is written as a comment."""
    host = repo = ""
    if origin and origin.scm:
        host = _lines(origin.host_setting)
        repo = _lines({"repo": origin.repo, "scm": origin.scm}, indent="    ")
    project = "".join(f"    # {_MEANINGS[key]}\n{project_lines({key: settings[key]})}\n" for key in settings)
    if failed:
        project += f"    # This guess failed when it was tried.\n{project_lines(failed, '    # ')}\n"
    elif "tests" not in settings:
        project += "    # tests: {command: make test}\n"
    scalars = {"name": _scalar(name), "path": _scalar(path), "branch": _scalar(branch)}
    body = _TEMPLATE.format(**scalars, project=project, host=host, repo=repo, chat=usual_chat())
    return f"{HEADING}\n\n{body}"


def project_lines(settings: Settings, indent: str = "    ") -> str:
    lines = []
    for key, value in settings.items():
        items = (
            [f"command: {_scalar(value)}"] if isinstance(value, str) else [f"- {_scalar(v)}" for v in value]
        )
        lines += [f"{key}:", *(f"  {item}" for item in items)]
    return "\n".join(indent + line for line in lines)


def empty_starter(**settings: str) -> str:
    return f"{HEADING}\n\n{_lines(settings)}vignes:\n"


def _lines(settings: dict[str, str], indent: str = "") -> str:
    return "".join(f"{indent}{key}: {_scalar(value)}\n" for key, value in settings.items() if value)


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"[\w./][\w./ -]*(?<! )", text) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)
