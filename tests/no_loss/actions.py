"""What agents and people do in git. Each piece of content that they write is one mark, used only once.

An action that git refuses is simply over, as it would be for whoever typed it.
"""

import itertools
import shutil
import subprocess

GIT_CONFIG = """
[user]
name = Tester
email = tester@example.invalid
[init]
defaultBranch = main
templateDir =
[protocol "file"]
allow = always
[gc]
auto = 0
[maintenance]
auto = false
"""


class Actor:
    """Someone at work in one folder."""

    _committer = "Tester <tester@example.invalid>"

    def __init__(self, name, folder, env, *, numbers=None, branch="main", checkout=None, library=None):
        self._name = name
        self._folder = folder
        self._env = env | {"GIT_EDITOR": "true", "GIT_CEILING_DIRECTORIES": str(folder.parent)}
        self._numbers = numbers or itertools.count(1)
        self._branch = branch
        self._checkout = checkout
        self._library = library
        # The git commands that were refused, or stopped at a conflict.
        self.failed = []

    def git(self, *words, stdin=""):
        argv = ["git", "-C", self._folder, *words]
        if failed := subprocess.run(
            argv, env=self._env, input=stdin.encode(), capture_output=True
        ).returncode:
            self.failed.append(words[0])
        return not failed

    def _mark(self):
        return f"<{self._name}-{next(self._numbers)}>"

    def _fresh(self, word):
        return f"{word}-{next(self._numbers)}"

    def _inside(self, name):
        return Actor(self._name, self._folder / name, self._env, numbers=self._numbers)

    def _cleared(self, name):
        """The path, with nothing there and real folders above it."""
        path = self._folder / name
        if path.parent.is_symlink() or path.parent.is_file():
            path.parent.unlink()
        path.parent.mkdir(exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        return path

    def _commit_apart(self, branch, parent, name):
        """A commit on a branch that is not checked out."""
        content = f"{self._mark()}\n"
        lines = (
            f"commit refs/heads/{branch}",
            f"committer {self._committer} now",
            "data 4\nWork",
            f"from {parent}",
            f"M 100644 inline {name}",
            f"data {len(content)}\n{content}",
        )
        self.git("fast-import", "--force", "--date-format=now", stdin="\n".join(lines))

    def write(self, name):
        self._cleared(name).write_text(f"{self._mark()}\n")

    def _add(self, name):
        self.write(name)
        self.git("add", "-f", name)

    def stage(self, name):
        """One version is only in the index."""
        self._add(name)
        self.write(name)

    def commit(self, name):
        self._add(name)
        self.git("commit", "-m", "Work")

    def amend(self, name):
        self._add(name)
        self.git("commit", "--amend", "-m", "Work again")

    def commit_link(self, name):
        self._cleared(name).symlink_to(self._mark())
        self.git("add", "-f", name)
        self.git("commit", "-m", "Link")

    def link_to_checkout(self):
        """Whatever follows this link as it deletes takes the user's files."""
        self._cleared("shortcut.local").symlink_to(self._checkout)

    def delete(self):
        self.git("rm", "-f", "b.txt")
        self.git("commit", "-m", "Delete")

    def stash(self, name):
        self.write(name)
        self.git("stash", "--include-untracked")

    def stop(self, operation):
        """Start a rebase, merge or cherry-pick that stops at a conflict."""
        side = self._fresh("side")
        self._commit_apart(side, "HEAD^0", "a.txt")
        self.commit("a.txt")
        self.write("b.txt")
        self.git(operation, *([] if operation == "cherry-pick" else ["--autostash"]), side)
        self.git("branch", "-D", side)

    def abort(self):
        return any(self.git(operation, "--abort") for operation in ("rebase", "merge", "cherry-pick"))

    def resolve(self):
        self._add("a.txt")
        return any(self.git(operation, "--continue") for operation in ("rebase", "merge", "cherry-pick"))

    def tidy(self):
        self.abort()
        self.git("stash", "--all")

    def detach(self, name):
        self.git("checkout", "--detach")
        self.commit(name)

    def tag(self):
        """A commit that only a tag leads to."""
        side = self._fresh("side")
        self._commit_apart(side, "HEAD^0", "tagged.txt")
        self.git("tag", self._fresh("tag"), side)
        self.git("branch", "-D", side)

    def branch(self):
        self.git("switch", "-c", self._fresh("topic"))
        self.commit("topic.txt")

    def come_back(self):
        self.git("switch", self._branch)

    def rename(self):
        self.git("branch", "-m", self._fresh("renamed"))

    def reset(self, mode):
        self.git("reset", mode, "HEAD~")

    def rewind(self):
        # The checkout is a copy, so to git every file looks touched.
        self.git("update-index", "-q", "--refresh")
        self.reset("--keep")

    def gc(self):
        self.git("-c", "gc.reflogExpire=now", "-c", "gc.reflogExpireUnreachable=now", "gc", "--prune=now")

    def force_push(self):
        self.amend("forced.txt")
        self.git("push", "--force", self._checkout, f"HEAD:refs/heads/{self._branch}")

    def nest(self):
        """A repository inside this one, with a commit that its files no longer show."""
        self.nest_empty(name := self._fresh("nested"))
        self._inside(name).commit("inner.txt")
        self._inside(name).write("inner.txt")

    def nest_empty(self, name=""):
        name = name or self._fresh("nested")
        self.git("init", name)
        self._inside(name).write("inner.txt")

    def add_submodule(self):
        if self.git("submodule", "add", self._library, "lib"):
            self.git("commit", "-m", "Add the library")

    def commit_in_submodule(self):
        if not (self._folder / "lib" / ".git").exists():
            self.add_submodule()
        if (self._folder / "lib" / ".git").exists():
            self._inside("lib").commit("lib.txt")
            self._inside("lib").write("lib.txt")


class Colleague(Actor):
    """Pushes to the session's branch in the project's repository."""

    _committer = "Colleague <colleague@example.invalid>"

    def push(self, name):
        self._commit_apart(self._branch, f"refs/heads/{self._branch}^0", name)

    def force_push(self, name):
        self._commit_apart(self._branch, f"refs/heads/{self._branch}~", name)


def make_templates(folder, env):
    """The projects that sequences copy, `plain` and `submodule`, and the `library` that the second uses."""
    numbers = itertools.count(1)
    library, plain = (Actor("start", folder / name, env, numbers=numbers) for name in ("library", "plain"))
    for name, maker in (("library", library), ("plain", plain)):
        (folder / name).mkdir(parents=True)
        assert maker.git("init")
    library.commit("lib.txt")
    (folder / "plain" / ".gitignore").write_text("data/\nout/\n*.local\n")
    for name in ("a.txt", "b.txt"):
        plain.write(name)
    assert plain.git("add", ".") and plain.git("commit", "-m", "Start")
    for name in ("c.txt", "d.txt"):
        plain.commit(name)
    # Fewer files to copy.
    plain.git("repack", "-adn")
    shutil.copytree(folder / "plain", folder / "submodule")
    Actor("start", folder / "submodule", env, library=folder / "library").add_submodule()
    assert (folder / "submodule" / "lib" / "lib.txt").exists()
