"""Judges each of Pinard's steps from git and the file system alone. It imports nothing of Pinard.

A mark, such as `<agent-7>`, is one piece of content. It can be found if it is in a file, or if git would keep
it with every reflog expired: through a ref, a HEAD, an index or a stash. What a stopped rebase or merge is
holding counts too, since an abort gives it back.
"""

import hashlib
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

MARK = re.compile(rb"<[a-z_]+-\d+>")
MAIN = "refs/heads/main"
HELD = (
    "rebase-merge/autostash",
    "rebase-merge/orig-head",
    "rebase-merge/onto",
    "MERGE_HEAD",
    "MERGE_AUTOSTASH",
    "CHERRY_PICK_HEAD",
)


class Broken(AssertionError):
    def __init__(self, rule, words):
        super().__init__(f"Rule `{rule}`: {words}")
        self.rule = rule


@dataclass
class Place:
    """The user's checkout, or the workspace."""

    # By path. A link's content is where it points.
    files: dict[str, bytes]
    # The git folders of its own repository, and of those inside it.
    repositories: set[Path]
    # All that can be found without Pinard's own refs.
    marks: set[str]


class Checker:
    """Call `before` and `after` around each step of Pinard's. Any other change is people's doing."""

    def __init__(self, checkout, env):
        self._checkout = checkout
        self._env = env | {"GIT_OPTIONAL_LOCKS": "0"}
        self._blobs = {}
        self._user = self._work = Place({}, set(), set())
        self._workspace = None
        self._branch = ""
        self._wanted, self._discarded, self._landed = set(), set(), set()
        # The files of a workspace that was removed.
        self._removed = {}
        self._cards = {}
        self._approved = None
        self._stale = True
        self.merges = 0

    def follow(self, workspace, branch):
        self._workspace, self._branch = workspace, branch

    def people_acted(self):
        self._stale = True

    def card_shown(self, card, commit, listing):
        """`listing` is the card's own text: a line of `path  +1 -0` for each file."""
        if self._cards.get(card, ())[1:] != (commit, listing):
            self._cards[card] = (self._main(), commit, listing)

    def card_approved(self, card):
        base, commit, listing = self._cards[card]
        merged = self._git("merge-tree", "--write-tree", base, commit).decode().strip()
        self._approved = (self._changes(base, merged), listing)

    def before(self, step):
        if self._stale:
            self._note_what_people_did()
        self._old_main = self._main()
        self._busy = self._main_is_busy()
        self._may_merge = bool(self._approved)
        self._old_state = self._state()
        self._pushed = self._on_branch("<colleague") if step in ("undo", "redo") else set()

    def after(self):
        user, work = self._user, self._work
        self._look()
        landed = self._check_landing()
        self._check_checkout(user.files, landed)
        if work.files and not self._work.files:
            self._removed = work.files
        self._check_found()
        if self._removed and self._work.files:
            self._check_back_in_place()
        if self._pushed and (gone := self._pushed - self._on_branch("<colleague")):
            raise Broken("pushed", f"{_named(gone)}, which a colleague pushed, left the branch.")
        self._wanted |= self._live() - self._discarded

    def owed(self):
        """What cannot be found now, so a restore must bring it back."""
        missing = self._wanted - self._live()
        for repository in self._user.repositories | self._work.repositories if missing else ():
            missing -= self._reachable(repository, "--glob=refs/pinard")
        return missing

    def _note_what_people_did(self):
        """What someone drops is theirs to drop, even though a checkpoint or a pushed copy still has it."""
        user, work, live = self._user, self._work, self._live()
        self._look()
        self._discarded |= live - self._live()
        if not self._work.repositories & self._user.repositories:
            self._discarded |= user.marks - self._user.marks
            self._discarded |= work.marks - self._work.marks
        self._wanted = (self._wanted | self._live()) - self._discarded
        self._stale = False

    def _check_found(self):
        awaits_restore = self._removed and not self._work.files
        if not awaits_restore and (missing := self.owed()):
            raise Broken("found", f"{_named(missing)} can no longer be found.")

    def _check_back_in_place(self):
        removed, self._removed = self._removed, {}
        for path, content in removed.items():
            now = _marks(self._work.files.get(path, b""))
            # An ignored file goes beside one that main has since put at its path.
            beside = self._work.files.get(f"{path}.restored")
            if beside and self._git("ls-tree", MAIN, "--", path):
                now |= _marks(beside)
            own = {mark for mark in _marks(content) if mark.startswith(("<agent", "<by_hand"))}
            overwritten = any(
                b"<colleague" in other for name, other in self._work.files.items() if _meet(name, path)
            )
            if (gone := own - now - self._landed - self._discarded) and not overwritten:
                raise Broken("restored", f"{path} had {_named(gone)}, and the restore did not put it back.")

    def _check_landing(self):
        """Returns the paths that landed."""
        if (main := self._main()) == self._old_main:
            return set()
        self.merges += 1
        approved, self._approved = self._approved, None
        if not approved:
            raise Broken("card", "main moved, and no card was approved.")
        if self._busy:
            raise Broken("checkout", "main moved in the middle of the user's rebase, merge or cherry-pick.")
        if self._git("rev-list", "-1", self._old_main, "--not", main):
            raise Broken("checkout", "main lost commits.")
        (shown, listing), landed = approved, self._changes(self._old_main, main)
        lines = {
            f"{path}  +{sum(line[0] == '+' for line in change)} -{sum(line[0] == '-' for line in change)}"
            for path, change in landed.items()
        }
        if landed != shown or lines != set(listing.splitlines()) - {"None"}:
            raise Broken("card", f"The card listed {listing!r}, for {shown}. What landed is {landed}.")
        self._landed |= _marks(str(landed).encode())
        return set(landed)

    def _check_checkout(self, before, landed):
        now = self._user.files
        if touched := {path for path in {*before, *now} if before.get(path) != now.get(path)} - landed:
            raise Broken("checkout", f"Pinard changed {_named(touched)} in the user's checkout.")
        head, status = self._old_state
        # A submodule that lands where its repository still lies is no longer untracked.
        for path in landed:
            status = status.replace(f"?? {path}/\n", "")
        if (state := self._state()) != (head, status):
            raise Broken("checkout", f"The user's checkout had {self._old_state}, and now has {state}.")

    def _state(self):
        """What git lacks of the user's checkout. With no merge to come, even the index must stay as it is."""
        head = (self._checkout / ".git/HEAD").read_text()
        if not self._may_merge:
            return head, hashlib.sha1((self._checkout / ".git/index").read_bytes()).hexdigest()
        words = ("status", "--porcelain", "--ignored", "-uall", "--no-renames", "--ignore-submodules=all")
        return head, self._git(*words).decode()

    def _main_is_busy(self):
        git = self._checkout / ".git"
        if (rebased := git / "rebase-merge/head-name").exists():
            return MAIN in rebased.read_text()
        return MAIN in (git / "HEAD").read_text() and any((git / name).exists() for name in HELD)

    def _main(self):
        loose = self._checkout / ".git" / MAIN
        return (loose.read_text() if loose.exists() else self._git("rev-parse", MAIN).decode()).strip()

    def _changes(self, old, new):
        """By path, the lines that are added and removed."""
        patch = self._git("-c", "core.quotePath=false", "diff", "-U0", "--no-renames", old, new).decode()
        changes = {}
        for part in re.split(r"^diff --git a/", patch, flags=re.MULTILINE)[1:]:
            lines = part.partition("\n@@")[2].splitlines()
            changes.setdefault(part.partition(" b/")[0], []).extend(x for x in lines if x[:1] in ("+", "-"))
        return changes

    def _on_branch(self, author):
        if not any(mark.startswith(author) for mark in self._wanted):
            return set()
        marks = self._marks_from(self._checkout / ".git", f"refs/heads/{self._branch}", MAIN)
        return {mark for mark in marks - self._discarded if mark.startswith(author)}

    def _live(self):
        return self._user.marks | self._work.marks

    def _look(self):
        walked = [self._walk(folder) for folder in (self._checkout, self._workspace)]
        reached = {
            repository: self._reachable(
                repository, "--exclude=refs/pinard/*", "--all", *self._staged(repository)
            )
            for repository in walked[0][1] | walked[1][1]
        }
        self._user, self._work = (
            Place(files, own, _marks(b"".join(files.values())).union(*(reached[each] for each in own)))
            for files, own in walked
        )

    def _walk(self, top):
        files, repositories = {}, set()
        for folder, folders, names in os.walk(top) if top else ():
            for name in (*folders, *names):
                path = Path(folder, name)
                if name == ".git":
                    repositories |= _git_folder(path)
                elif path.is_symlink():
                    files[str(path.relative_to(top))] = os.fsencode(path.readlink())
                elif name in names:
                    files[str(path.relative_to(top))] = path.read_bytes()
            folders[:] = [name for name in folders if name != ".git"]
        for content in files.values():
            # Spares asking git for most blobs.
            self._blobs[hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()] = _marks(content)
        return files, repositories

    def _staged(self, repository):
        """Roots for what its indexes hold, less their memory of conflicts that someone has resolved."""
        indexes = [*repository.glob("index"), *repository.glob("worktrees/*/index")]
        if not any(b"REUC" in index.read_bytes() for index in indexes):
            return ["--indexed-objects"]
        entries = b"".join(self._git("ls-files", "--stage", repository=index.parent) for index in indexes)
        return [line.split()[1] for line in entries.decode().splitlines()]

    def _reachable(self, repository, *roots):
        # The stash list is a reflog, but one that git never expires.
        stashes = repository / "logs/refs/stash"
        held = [line.split()[1] for line in stashes.read_text().splitlines()] if stashes.exists() else []
        for folder in (repository, *repository.glob("worktrees/*")):
            held += [(folder / name).read_text().strip() for name in HELD if (folder / name).exists()]
        return self._marks_from(repository, *roots, *held)

    def _marks_from(self, repository, *roots):
        listing = ("rev-list", "--objects", "--no-object-names", "--ignore-missing")
        blobs = ("--filter=object:type=blob", "--filter-provided-objects")
        ids = self._git(*listing, *blobs, *roots, repository=repository).decode().split()
        if unknown := [id for id in ids if id not in self._blobs]:
            stdin = "\n".join(unknown).encode()
            contents = self._git("cat-file", "--batch=\x01", repository=repository, stdin=stdin)
            self._blobs |= zip(unknown, map(_marks, contents.split(b"\x01\n")[1:]), strict=True)
        return set().union(*(self._blobs[id] for id in ids))

    def _git(self, *words, repository=None, stdin=b""):
        where = ("--git-dir", repository, "--work-tree", repository) if repository else ("-C", self._checkout)
        done = subprocess.run(["git", *where, *words], env=self._env, input=stdin, capture_output=True)
        if done.returncode:
            raise Broken("found", f"git cannot read {where[1]}: {done.stderr.decode()}")
        return done.stdout


def _git_folder(dot_git):
    """The folder with its refs and objects, unless that is gone."""
    folder = dot_git
    if dot_git.is_file():
        folder = dot_git.parent / dot_git.read_text().removeprefix("gitdir:").strip()
    if (folder / "commondir").exists():
        folder /= (folder / "commondir").read_text().strip()
    return {folder.resolve()} if (folder / "HEAD").exists() else set()


def _marks(content):
    return {mark.decode() for mark in MARK.findall(content)}


def _meet(one, other):
    return Path(one).is_relative_to(other) or Path(other).is_relative_to(one)


def _named(things):
    return ", ".join(sorted(things))
