"""A scratch repository, and waiting for what other processes do."""

import asyncio
import os
import subprocess

from pinard_core.system.processes import Process


class Repository:
    def __init__(self, path, home):
        self.path = path
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        path.mkdir(parents=True)
        self.git("init", "-qb", "main")
        self.commit({"a.txt": "a\n", "b.txt": "b\n", ".gitignore": "deps/\n*.local\n"})

    def git(self, *args, at=None):
        argv = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *map(str, args)]
        done = subprocess.run(argv, cwd=at or self.path, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.rstrip("\n")

    def commit(self, files, at=None):
        for name, text in files.items():
            ((at or self.path) / name).write_text(text)
        self.git("add", "-f", *files, at=at)
        self.git("commit", "-qm", f"Change {', '.join(files)}", at=at)
        return self.git("rev-parse", "HEAD", at=at)

    def worktrees(self):
        return len(self.git("worktree", "list").splitlines())


async def until(condition):
    async with asyncio.timeout(60):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value


async def process_in(file):
    """The process whose pid is, or will be, written to the file."""
    text = await until(lambda: file.exists() and file.read_text().strip())
    process = Process.find(int(text))
    assert process
    return process


def contents(folder):
    """Every file, link and folder outside the checkout's own .git."""
    paths = (path for path in folder.rglob("*") if path.relative_to(folder).parts[0] != ".git")
    return {
        str(path.relative_to(folder)): path.readlink()
        if path.is_symlink()
        else path.is_dir() or path.read_bytes()
        for path in paths
    }
