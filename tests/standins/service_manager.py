"""`systemctl --user`, `loginctl` and `launchctl`, after their manuals, for the services in $HOME.

Run as `service_manager.py PROGRAM WORDS…`. It starts what a service's file says, with only its variables.
"""

import codecs
import json
import os
import plistlib
import re
import subprocess
import sys
from pathlib import Path

import psutil

HOME = Path.home()
UNITS, STATE = HOME / ".config/systemd/user", HOME / "manager"


def install(folder):
    """Put the three programs in a folder, for the start of the PATH."""
    folder.mkdir()
    for name in ("systemctl", "loginctl", "launchctl"):
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "{__file__}" {name} "$@"\n')
        (folder / name).chmod(0o755)


def read_unit(text):
    """The command line and variables, by systemd.syntax(7), systemd.unit(5) and systemd.service(5)."""

    def words(key):
        lines = " ".join(re.findall(rf"^{key}=(.*)", text, re.M))
        for quoted, bare in re.findall(r'"((?:\\.|[^"\\])*)"|(\S+)', lines):
            word = codecs.escape_decode((quoted or bare).encode())[0].decode()
            yield re.sub("%(.)", lambda specifier: {"%": "%"}[specifier[1]], word)

    env = dict(word.split("=", 1) for word in words("Environment"))
    program, *rest = words("ExecStart")
    assert not re.search(r"""["'\\]""", program), "Executable name contains special characters"
    expanded = (re.sub(r"\$\$|\$\{(\w+)\}", lambda v: env.get(v[1], "") if v[1] else "$", w) for w in rest)
    return [program, *expanded], env


def _running(name):
    try:
        process = psutil.Process(int((STATE / f"{name}.pid").read_text()))
        return process if process.status() != psutil.STATUS_ZOMBIE else None
    except (FileNotFoundError, psutil.NoSuchProcess):
        return None


def _start(name, argv, env):
    with (STATE / "output.log").open("a") as log:
        options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "start_new_session": True}
        started = subprocess.Popen(argv, env={"HOME": str(HOME)} | env, cwd=HOME, **options)
    (STATE / f"{name}.pid").write_text(str(started.pid))


def _stop(name, spare_children):
    if process := _running(name):
        for each in (process, *([] if spare_children else process.children(recursive=True))):
            each.terminate()
        while _running(name):
            psutil.wait_procs([process], 0.05)
    (STATE / f"{name}.pid").unlink(missing_ok=True)


def systemctl(user, verb, *words):
    assert user == "--user"
    if (STATE / "no-bus").exists():
        return "Failed to connect to bus: No medium found"
    loaded = STATE / "loaded.json"
    if verb == "daemon-reload":
        loaded.write_text(json.dumps({file.name: file.read_text() for file in UNITS.glob("*.service")}))
        return 0
    name = words[-1]
    if verb == "is-active":
        return 0 if _running(name) else 3
    if not (text := json.loads(loaded.read_text()).get(name)):
        return f"Unit {name} not loaded."
    link = UNITS / f"{re.search('^WantedBy=(.*)', text, re.M)[1]}.wants" / name
    if verb in ("enable", "disable"):
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
    if verb == "enable":
        link.symlink_to(UNITS / name)
    action = {"enable": "start", "disable": "stop"}[verb] if "--now" in words else verb
    if action == "stop":
        _stop(name, "\nKillMode=process\n" in text)
    elif action == "start" and not _running(name):
        _start(name, *read_unit(text))
    return 0


def loginctl(verb, _user, wanted):
    assert (verb, wanted) == ("show-user", "--property=Linger")
    print(f"Linger={'yes' if (STATE / 'linger').exists() else 'no'}")


def launchctl(verb, target, file=None):
    domain, label = re.fullmatch(r"(gui/\d+)/?(.*)", target).groups()
    assert domain == f"gui/{os.getuid()}"
    if verb == "bootstrap":
        job = plistlib.loads(Path(file).read_bytes())
        if (loaded := STATE / f"{job['Label']}.job").exists():
            return "Bootstrap failed: 5: Input/output error"
        loaded.write_bytes(plistlib.dumps(job))
        if job.get("RunAtLoad"):
            _start(job["Label"], job["ProgramArguments"], job["EnvironmentVariables"])
    elif label and verb != "enable":
        if not (loaded := STATE / f"{label}.job").exists():
            return f'Could not find service "{label}" in domain'
        if verb == "print":
            print(f"\tstate = {'running' if _running(label) else 'not running'}")
        else:
            assert verb == "bootout"
            _stop(label, plistlib.loads(loaded.read_bytes()).get("AbandonProcessGroup"))
            loaded.unlink()
    return 0


if __name__ == "__main__":
    STATE.mkdir(exist_ok=True)
    sys.exit(
        {"systemctl": systemctl, "loginctl": loginctl, "launchctl": launchctl}[sys.argv[1]](*sys.argv[2:])
    )
