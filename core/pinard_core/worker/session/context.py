"""What the parts of one worker have in common."""

from functools import partial

from pydantic import TypeAdapter

from pinard_core.agent_side.conductor_tools import tools_for
from pinard_core.agent_side.tools import GIT_ACCESS
from pinard_core.bus.client import Bus
from pinard_core.bus.remote_worker import worker_connection
from pinard_core.model.messages import ToolUse
from pinard_core.model.text import Redactor
from pinard_core.system.service import retry_forever
from pinard_core.worker.session.assignment import Assignment
from pinard_core.worker.session.journal import Journal
from pinard_core.worker.session.outbox import Outbox
from pinard_core.worker.session.pane import Pane


class Context:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.session = assignment.job.session
        self.redact = Redactor(assignment.secrets)
        self.bus = Bus(worker_connection(assignment.job.access), self.session.vignoble)
        self.pane = Pane(self.redact)
        self.journal = Journal(assignment.folder)
        self.outbox = Outbox(self.bus, self.session, self.journal, self.redact)
        self.tools = tools_for(self.session.post, sandboxed=bool(assignment.sandbox))

    async def current_git_env(self) -> dict[str, str]:
        """The variables for one git call to the forge, with a credential that has not expired.

        The key that makes one stays in the daemon. This waits for a daemon that is away, not for a forge.
        """
        if not self.assignment.job.git_env_expires:
            return self.assignment.job.git_env
        call = partial(self.bus.call_daemon, self.session.address, ToolUse(tool=GIT_ACCESS))
        return TypeAdapter(dict[str, str]).validate_json((await retry_forever(call)).checked().text)
