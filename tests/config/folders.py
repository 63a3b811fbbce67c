import os
import subprocess


def git(folder, *words):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", "-C", folder, *identity, *words]
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def repository(folder, branch="main"):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-b", branch)
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder
