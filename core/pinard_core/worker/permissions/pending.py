"""The agent's permission requests: settled by the policy, or held until a person decides."""

import asyncio
import secrets
from pathlib import Path
from typing import Literal

from pinard_core.agent_side.tools import OUTSIDE, SERVER
from pinard_core.config.sandbox import grant_key
from pinard_core.model.events import AgentNotice, PermissionClosed, PermissionRequested
from pinard_core.model.limits import EVENT_CHARACTERS, OPEN_REQUESTS, QUEUED_REQUESTS
from pinard_core.model.names import digest
from pinard_core.model.text import headline
from pinard_core.sandbox.toolchains import in_project
from pinard_core.worker.acp.agent import Respond
from pinard_core.worker.acp.updates import ToolCall
from pinard_core.worker.permissions import rules
from pinard_core.worker.permissions.requests import own_tool, read_request
from pinard_core.worker.permissions.rules import Mode, Policy, Request, Verdict
from pinard_core.worker.permissions.workspace_files import WorkspaceFiles
from pinard_core.worker.session.context import Context

_TOO_MANY = (
    f"The agent has {OPEN_REQUESTS + QUEUED_REQUESTS} permission requests waiting, which is the limit. "
    "Pinard refuses any more until some are decided."
)


class PendingRequests:
    def __init__(self, context: Context) -> None:
        self._context = context
        assignment, vigne = context.assignment, context.assignment.job.vigne
        self._worktree = Path(assignment.job.session.workspace).resolve()
        self._files = WorkspaceFiles(self._worktree, in_project(assignment.agent_env, self._worktree))
        mode: Mode = vigne.permissions or ("confined" if assignment.confined else "unconfined")
        scripts = self._files.run_by_git() if mode == "unconfined" else ()
        self._policy = Policy(
            mode=mode,
            worktree=self._worktree,
            attachments=assignment.attachments,
            allow=vigne.allow,
            deny=vigne.deny,
            settings_paths=(*assignment.profile.settings_paths, *scripts),
            test_command=vigne.tests.command,
            own_programs=("pinard", str(assignment.launcher)),
            reads_only=context.session.reads_only,
        )
        self.waiting: dict[str, Respond] = {}
        # Those of `waiting` that nobody has been asked about yet, so that a flood holds up no other session.
        self._queued: dict[str, PermissionRequested] = {}
        # Those that count towards `OPEN_REQUESTS`. A host's does not: it stays after its connection gave up.
        self._open: set[str] = set()
        self._told_of_limit = False

    def consider(self, call: ToolCall, respond: Respond, *, lasting: bool = False) -> str:
        """Settle a request, or hold it and return its id. `lasting`: the agent will remember a yes."""
        if name := own_tool(call, self._context.tools):
            request = Request("tool", subject=f"{SERVER}.{name}", is_own_tool=True)
        else:
            request = read_request(call, self._worktree)
        verdict, patterns = rules.judge(self._policy, request, self._files)
        wish = rules.describe(self._policy, request)
        detail = self._context.redact(request.detail)
        # How far the agent takes that is not known, so no pattern or earlier grant may give it.
        widens = lasting and not (self._context.assignment.allows_anything or request.is_own_tool)
        if widens and self._policy.reads_only:
            verdict = Verdict.DENY
        if verdict is Verdict.DENY or (verdict is Verdict.ALLOW and not widens):
            if verdict is Verdict.DENY:
                who = "The agent may only read, so Pinard" if self._policy.reads_only else "A deny pattern"
                self._context.pane.note(f"{who} refused to {wish}: {headline(detail)}")
            respond(verdict is Verdict.ALLOW)
            return ""
        style: Literal["code", "diff"] = "diff" if request.is_diff else "code"
        event = PermissionRequested(
            request="",
            deed=wish,
            detail=detail,
            style=style,
            key=request.key,
            common_key=rules.common_key(self._policy, request),
            patterns=patterns,
            always_by_pattern=bool(patterns) and self._policy.mode == "confined" and request.action == "tool",
        )
        if widens:
            key = digest(f"lasting {request.key}")
            event = event.but(key=key, common_key=key, patterns=(), always_by_pattern=False)
            event = event.but(deed=f"{wish}, and to do the like from now on without asking")
        return self._hold(event, respond)

    def denies_outside(self, command: str) -> bool:
        """Whether `deny` refuses it, or may: no mode and no `allow` pattern has a say."""
        requests = Request("run", subject=command), Request("tool", subject=f"{SERVER}.{OUTSIDE.name}")
        return any(rules.against_deny(self._policy, request, self._files) for request in requests)

    def ask(self, wish: str, detail: str, host: str = "") -> asyncio.Future[bool | None]:
        """Put something of the worker's own to a person. None: the request was withdrawn."""
        answer: asyncio.Future[bool | None] = asyncio.get_running_loop().create_future()
        key = grant_key(host) if host else digest(repr((wish, detail)))
        event = PermissionRequested(request="", deed=wish, detail=detail, key=key, common_key=key, host=host)
        self._hold(event, lambda allow: None if answer.done() else answer.set_result(allow))
        return answer

    def _hold(self, event: PermissionRequested, respond: Respond) -> str:
        if len(self._queued) >= QUEUED_REQUESTS and not event.host:
            self._refuse_past_limit(respond)
            return ""
        detail = event.detail
        if (over := len(detail) - EVENT_CHARACTERS) > 0:
            detail = f"{detail[:EVENT_CHARACTERS]}\n… and {over} more characters, which are not shown"
        id = secrets.token_hex(8)
        self.waiting[id] = respond
        event = event.but(request=id, detail=detail)
        if event.host:
            # A connection cannot wait long, and the proxy has a limit of its own.
            self._announce(event)
        else:
            self._queued[id] = event
            self._announce_queued()
        return id

    def _announce_queued(self) -> None:
        while self._queued and len(self._open) < OPEN_REQUESTS:
            self._open.add(id := next(iter(self._queued)))
            self._announce(self._queued.pop(id))

    def _announce(self, event: PermissionRequested) -> None:
        self._context.outbox.emit(event)
        self._context.pane.note(
            f"Waiting for permission to {event.deed}: {headline(event.detail)} (see `pinard asks`)"
        )

    def _refuse_past_limit(self, respond: Respond) -> None:
        if not self._told_of_limit:
            self._told_of_limit = True
            self._context.outbox.emit(AgentNotice(text=_TOO_MANY))
            self._context.pane.note(_TOO_MANY)
        respond(False)

    def decide(self, id: str, allow: bool | None) -> None:
        self._close(id, allow, {True: "Allowed.", False: "Denied.", None: "Withdrawn."}[allow])

    def expire(self, id: str) -> None:
        """Cancel a request that timed out. The protocol has no answer for that, and this refuses nothing."""
        self._close(id, None, "Timed out: nobody answered.")

    def _close(self, id: str, allow: bool | None, note: str) -> None:
        if respond := self.waiting.pop(id, None):
            self._open.discard(id)
            respond(allow)
            if not self._queued.pop(id, None):
                self._context.outbox.emit(PermissionClosed(request=id))
                self._context.pane.note(note)
                self._announce_queued()

    def withdraw(self) -> None:
        # The queue goes first, or each of its requests would be announced in turn.
        for id in [*self._queued, *self.waiting]:
            self.decide(id, None)
        self._told_of_limit = False

    def abandon(self) -> None:
        """Forget the requests of an agent that is gone. The session's end closes them, with the reason."""
        self.waiting.clear()
        self._queued.clear()
        self._open.clear()
