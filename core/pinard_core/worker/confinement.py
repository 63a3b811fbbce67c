"""What a sandboxed agent has of its session's folder. The journal and transcript stay the worker's."""

from pinard_core.sandbox import needs
from pinard_core.sandbox.description import Sandbox
from pinard_core.worker import attachments
from pinard_core.worker.assignment import Assignment


def agents_sandbox(assignment: Assignment) -> Sandbox | None:
    if not assignment.sandbox:
        return None
    read, write = (attachments.home(assignment.folder), assignment.launcher.parent), assignment.agents_folder
    for folder in (*read, write):
        folder.mkdir(parents=True, exist_ok=True)
    return needs.for_agent(
        assignment.sandbox, assignment.profile, assignment.agent_env, (*read, assignment.socket), [write]
    )
