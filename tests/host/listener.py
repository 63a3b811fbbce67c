"""A worker with no bus: it takes its assignment, runs the agent's command, and shows what it got."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from pinard_core.worker.process import receive

if data := receive(sys.argv[1]):
    assignment = json.loads(data)
    folder = Path(assignment["folder"])
    subprocess.run(assignment["profile"]["command"], env=assignment["agent_env"], cwd=folder, check=True)
    print("assigned", flush=True)
    (folder / "draft").write_text(json.dumps(assignment | {"own_env": dict(os.environ)}))
    (folder / "draft").replace(folder / f"got-{os.getpid()}.json")
    signal.pause()
