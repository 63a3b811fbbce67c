"""Reads a round's history from the stand-ins, the agents' own files and git, never from Pinard's state."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.campaign.agent import ORDER
from benchmarks.campaign.history import Card, Click, Deed, History, Spawn
from benchmarks.campaign.person import ASK, roots
from benchmarks.campaign.stage import Stage
from tests.standins.slack import BOT_USER, FakeSlack
from tests.standins.slack.text import shown

_FIRST_COMMITS = ("Write README.md", "Write .gitlab-ci.yml")


def gather(stage: Stage) -> History:
    slack, site, server = stage.slack, stage.site, stage.gitlab.project.repository.path
    clones = [site.repo, stage.local_repo, *(host.clone for host in stage.hosts if host.clone.exists())]
    return History(
        spawns=list(_spawns(slack)),
        conversations=list(_conversations(site.folder / "conversations")),
        deeds=[Deed(**json.loads(line)) for line in stage.deeds.read_text().splitlines()],
        cards=list(_cards(slack)),
        clicks=list(_clicks(slack)),
        posts=[json.dumps(post.metadata) for post in slack.posts() if post.metadata],
        merged=[commit for repo in (server, stage.local_repo) for commit in _merged(stage, repo)],
        kept=sorted({name for repo in (server, *clones) for name in _kept(stage, repo)}),
        worktrees=sorted(
            str(path)
            for pattern in ("**/.git/worktrees/*", "**/pinard-workspaces/*/*--*")
            for path in site.folder.glob(pattern)
        ),
        machines=1 + len(stage.hosts),
        violations=[*slack.violations, *stage.gitlab.violations],
    )


def _spawns(slack: FakeSlack) -> Iterator[Spawn]:
    for envelope in slack.envelopes:
        if envelope.type == "slash_commands" and (
            found := re.search(r"order (\S+)-0", envelope.payload["text"])
        ):
            threads = roots(slack, found[1])
            replies = [
                reply.text for root in threads for reply in slack.thread(root) if reply.user != BOT_USER
            ]
            answers = [answer.text for answer in slack.answers_to(envelope)]
            yield Spawn(found[1], answers, len(threads), [reply.split()[1] for reply in replies])


def _conversations(folder: Path) -> Iterator[list[str]]:
    for file in sorted(folder.glob("*.jsonl"), key=lambda file: file.stat().st_mtime_ns):
        # What follows the last line break is a write that a kill cut short.
        updates = map(json.loads, file.read_text().split("\n")[:-1])
        prompts = [
            each["content"]["text"] for each in updates if each["sessionUpdate"] == "user_message_chunk"
        ]
        yield [order for order, _ in ORDER.findall("\n".join(prompts))]


def _cards(slack: FakeSlack) -> Iterator[Card]:
    for post in slack.posts():
        looks = [*post.edits, post.text]
        if not post.only_for and (found := ASK.search(looks[0])):
            yield Card(found[1], looks, post.buttons)


def _clicks(slack: FakeSlack) -> Iterator[Click]:
    for envelope in (envelope for envelope in slack.envelopes if envelope.type == "interactive"):
        payload = envelope.payload
        _, ask, option = payload["actions"][0]["value"].split(":")
        person = payload["user"]["id"].removeprefix("U0").lower()
        answers = [answer.text for answer in slack.answers_to(envelope)]
        yield Click(ask, person, option, shown(payload["message"]["blocks"]), answers)


def _merged(stage: Stage, repo: Path) -> Iterator[str]:
    for line in stage.site.git("log", "--first-parent", "--format=%H %P:%s", "main", cwd=repo).splitlines():
        commits, _, subject = line.partition(":")
        if subject not in _FIRST_COMMITS:
            commit, _, *others = commits.split()
            yield from others or [commit]


def _kept(stage: Stage, repo: Path) -> Iterator[str]:
    for tip in stage.site.git("rev-parse", "--branches", "--glob=refs/pinard/saved", cwd=repo).split():
        yield from stage.site.git("ls-tree", "-r", "--name-only", tip, cwd=repo).split()
