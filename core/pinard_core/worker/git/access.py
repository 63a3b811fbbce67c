"""Getting a credential for git that has not expired. The key that makes one stays in the daemon."""

from functools import partial

from pydantic import TypeAdapter

from pinard_core.agent_side.tools import GIT_ACCESS
from pinard_core.bus.client import Bus
from pinard_core.model.messages import ToolUse
from pinard_core.system.service import retry_forever
from pinard_core.worker.session.assignment import Job


async def current_git_env(bus: Bus, job: Job) -> dict[str, str]:
    """The variables for one git call to the forge. It waits for a daemon that is away, not for a forge."""
    if not job.git_env_expires:
        return job.git_env
    result = await retry_forever(partial(bus.call_daemon, job.session.address, ToolUse(tool=GIT_ACCESS)))
    return TypeAdapter(dict[str, str]).validate_json(result.checked().text)
