"""Every process of a site, by its role."""

import contextlib
from collections import Counter, defaultdict
from pathlib import Path

import psutil

from pinard_core.supervisor import pids
from tests.support.site import Site

AGENT, WORKER = "agent", "worker"
_SIGNS = {"scale/agent.py": AGENT, "pinard_core.worker": WORKER, "tmux": "tmux", " host ": "host"}
# What holds a worker's pane has its runtime's name among its arguments.
_SIGNS = {"/.state/spares/": "other"} | _SIGNS


def processes(site: Site) -> dict[str, list[psutil.Process]]:
    """Whatever a site starts has a HOME in the site's folder. Spares and the fork server count as workers."""
    components = {pid: name for name, pid in pids.running(site.vignoble).items()}
    found: defaultdict[str, list[psutil.Process]] = defaultdict(list)
    for process in psutil.process_iter(["environ", "cmdline", "cwd"]):
        if Path((process.info["environ"] or {}).get("HOME", "/")).is_relative_to(site.folder):
            found[components.get(process.pid) or _role(process.info["cmdline"] or [""])].append(process)
    return found


def _role(argv: list[str]) -> str:
    # The tmux server keeps the arguments of its first pane.
    words = argv[0] if "tmux" in argv[0] else " ".join(argv)
    return next((role for sign, role in _SIGNS.items() if sign in words), "other")


def processor_seconds(site: Site) -> Counter[str]:
    """So far, with what each has waited for, such as git. The agents are no part of Pinard."""
    spent: Counter[str] = Counter()
    for role, members in processes(site).items():
        for process in members if role != AGENT else ():
            with contextlib.suppress(psutil.NoSuchProcess):
                spent[role] += sum(process.cpu_times()[:4])
    return spent
