"""Looking at a site's prepared workspaces."""

import contextlib
import json
from pathlib import Path


def ready_workspaces(site, use="work"):
    found = []
    for file in site.vignoble.state.glob("prepared/*/prepared.json"):
        with contextlib.suppress(FileNotFoundError):
            record = json.loads(file.read_text())
            if record["commit"] and record["use"] == use:
                found.append(Path(record["path"]))
    return found
