"""A bare repository, changed with git's plumbing."""

import os
import subprocess


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(path), "GIT_CONFIG_NOSYSTEM": "1"}
        self._merged, self._counts = {}, {}
        self.git("init", "-q", "--bare", "-b", "main")

    def _run(self, *words, stdin=""):
        argv = ["git", "-c", "user.name=GitLab", "-c", "user.email=gitlab@example.invalid", *words]
        return subprocess.run(
            argv, cwd=self.path, env=self.env, input=stdin, capture_output=True, text=True, check=False
        )

    def git(self, *words, stdin=""):
        done = self._run(*words, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout.removesuffix("\n")

    def resolve(self, ref):
        return self._run("rev-parse", "-q", "--verify", f"{ref}^{{commit}}").stdout.strip() or None

    def refs(self, kind, *filters):
        """Commits by name, for "heads" or "tags"."""
        shape = "--format=%(refname:strip=2) %(objectname) %(*objectname)"
        lines = self.git("for-each-ref", shape, *filters, f"refs/{kind}").splitlines()
        return {words[0]: words[-1] for words in map(str.split, lines)}

    def contains(self, commit, ancestor):
        return self._run("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def count(self, start, end):
        """How many commits `end` has that `start` lacks."""
        if (start, end) not in self._counts:
            self._counts[start, end] = int(self.git("rev-list", "--count", f"{start}..{end}"))
        return self._counts[start, end]

    def merged_tree(self, target, source):
        """None if they conflict."""
        if (target, source) not in self._merged:
            done = self._run("merge-tree", "--write-tree", target, source)
            self._merged[target, source] = None if done.returncode else done.stdout.strip()
        return self._merged[target, source]

    def commit(self, tree, message, *parents):
        return self.git("commit-tree", tree, *(f"-p{parent}" for parent in parents), stdin=message)

    def write(self, branch, parent, files, message):
        """A text of None deletes the file."""
        lines = [f"commit refs/heads/{branch}", "committer Tester <tester@example.invalid> now"]
        lines += [f"data {len(message.encode())}", message, *([f"from {parent}"] if parent else [])]
        for name, text in files.items():
            if text is None:
                lines.append(f"D {name}")
            else:
                lines += [f"M 100644 inline {name}", f"data {len(text.encode())}", text]
        self.git("fast-import", "--quiet", "--date-format=now", stdin="\n".join(lines) + "\n")

    def changes(self, base, head):
        """Each changed file's status letter, path and hunks."""
        words = self.git("diff", "--name-status", "--no-renames", "-z", base, head).split("\0")[:-1]
        for letter, path in zip(words[::2], words[1::2], strict=True):
            _, mark, hunks = self.git("diff", base, head, "--", path).partition("\n@@")
            yield letter, path, f"@@{hunks}\n" if mark else ""
