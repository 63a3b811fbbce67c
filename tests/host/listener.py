"""A worker with no bus: it takes its assignment, runs the agent's command, and shows what it got."""

import json
import os
import random
import signal
import subprocess
from pathlib import Path

from pinard_core.worker.forking import become_worker
from pinard_core.worker.process import receive

if data := receive(become_worker().fifo):
    assignment = json.loads(data)
    folder = Path(assignment["folder"])
    subprocess.run(assignment["profile"]["command"], env=assignment["agent_env"], cwd=folder, check=True)
    print("assigned", flush=True)
    own = {"own_env": dict(os.environ), "random": random.random(), "terminal": os.isatty(0)}
    (folder / "draft").write_text(json.dumps(assignment | own))
    (folder / "draft").replace(folder / f"got-{os.getpid()}.json")
    signal.pause()
