"""Reads a round's history from the stand-ins, the agents' own files and git, never from Pinard's state."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.campaign.agent import ORDER
from benchmarks.campaign.chats import ASK, Chat
from benchmarks.campaign.history import Card, Deed, History, Spawn
from benchmarks.campaign.stage import Stage
from benchmarks.campaign.starts import Starts

_FIRST_COMMITS = ("Write README.md", "Write .gitlab-ci.yml")


def gather(stage: Stage, starts: Starts) -> History:
    desktop, outside = stage.desktop, stage.outside
    chat, site, server = stage.chat, stage.site, stage.gitlab.project.repository.path
    clones = [site.repo, stage.local_repo, *(host.clone for host in stage.hosts if host.clone.exists())]
    return History(
        features=list(stage.round.features),
        spawns=list(_spawns(chat, starts)),
        conversations=list(_conversations(stage.agents / "worker")),
        deeds=[Deed(**json.loads(line)) for line in stage.deeds.read_text().splitlines()],
        cards=list(_cards(chat)),
        clicks=[*chat.clicks(), *(desktop.clicks if desktop else ())],
        posts=chat.keys(),
        popups=sum(bool(popup.buttons) for popup in desktop.history) if desktop else 0,
        popups_left=[popup.body for popup in desktop.showing if popup.buttons] if desktop else [],
        reached=list(outside.reached) if outside else [],
        escaped=[file.name for file in outside.folder.iterdir()] if outside else [],
        merged=[commit for repo in (server, stage.local_repo) for commit in _merged(stage, repo)],
        kept=sorted({name for repo in (server, *clones) for name in _kept(stage, repo)}),
        worktrees=sorted(
            str(path)
            for pattern in ("**/.git/worktrees/*", "**/pinard-workspaces/*/*--*")
            for path in site.folder.glob(pattern)
        ),
        machines=1 + len(stage.hosts),
        violations=[*chat.fake.violations, *stage.gitlab.violations, *(desktop.faults if desktop else ())],
    )


def _spawns(chat: Chat, starts: Starts) -> Iterator[Spawn]:
    for name, script in starts.tried.items():
        threads = chat.sessions(name)
        replies = [reply for root in threads for reply in chat.fake.thread(root) if reply.user != chat.bot]
        orders = [reply.text.split()[1] for reply in replies]
        yield Spawn(name, len(threads), orders, script.way, starts.is_accepted(name))


def _conversations(folder: Path) -> Iterator[list[str]]:
    for file in sorted(folder.glob("*.jsonl"), key=lambda file: file.stat().st_mtime_ns):
        # What follows the last line break is a write that a kill cut short.
        updates = map(json.loads, file.read_text().split("\n")[:-1])
        prompts = [
            each["content"]["text"] for each in updates if each["sessionUpdate"] == "user_message_chunk"
        ]
        yield [order for order, _ in ORDER.findall("\n".join(prompts))]


def _cards(chat: Chat) -> Iterator[Card]:
    for post in chat.fake.posts():
        looks = [*post.edits, post.text]
        if not post.only_for and (found := ASK.search(looks[0])):
            yield Card(found[1], looks, post.buttons)


def _merged(stage: Stage, repo: Path) -> Iterator[str]:
    for line in stage.site.git("log", "--first-parent", "--format=%H %P:%s", "main", cwd=repo).splitlines():
        commits, _, subject = line.partition(":")
        if subject not in _FIRST_COMMITS:
            commit, _, *others = commits.split()
            yield from others or [commit]


def _kept(stage: Stage, repo: Path) -> Iterator[str]:
    for tip in stage.site.git("rev-parse", "--branches", "--glob=refs/pinard/saved", cwd=repo).split():
        yield from stage.site.git("ls-tree", "-r", "--name-only", tip, cwd=repo).split()
