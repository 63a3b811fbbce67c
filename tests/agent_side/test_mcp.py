import json
import subprocess
import sys

import pytest


@pytest.mark.parametrize("module", ["agent_side.mcp", "voice.mcp"])
def test_the_server_starts_under_each_name_that_a_running_worker_may_give(module):
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    answer = subprocess.check_output(
        [sys.executable, "-P", "-m", f"pinard_core.{module}"], input=ping, text=True
    )
    assert json.loads(answer) == {"jsonrpc": "2.0", "id": 1, "result": {}}
