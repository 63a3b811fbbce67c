"""Calls to one repository's API, and GitHub's ways of saying "wait" and "no"."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeVar
from urllib.parse import quote

from pydantic import ValidationError

from pinard_core.model.errors import UsageError
from pinard_core.plugins.forges.common.access import segment
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.api import MOST_PAGES, Reply
from pinard_core.plugins.forges.common.backoff import wait_asked
from pinard_core.plugins.forges.common.client import Client
from pinard_core.plugins.forges.common.failures import Rejected, unless_rejected
from pinard_core.plugins.forges.github import wire
from pinard_core.plugins.forges.github.access import APP_ID, APP_KEY, HEADERS, Denied, access_to, api_urls
from pinard_core.plugins.forges.github.app import App
from pinard_core.plugins.forges.github.rules import Rules
from pinard_core.plugins.protocols.scm import ScmContext

A = TypeVar("A", bound=Answer)

_ITEM = """
query($owner: String!, $name: String!, $number: Int!%s) {
  repository(owner: $owner, name: $name) { item: %s(number: $number) { %s } }
}"""
_CONNECTION = "rows: %s(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { %s } }"
# A refusal costs quota where an unchanged answer does not, so it is believed for this long.
_DENIED_FOR = timedelta(minutes=10)


class Api(Client):
    def __init__(self, context: ScmContext) -> None:
        access, env = access_to(context), context.env
        root, self._graphql = api_urls(access.url, env.get("PINARD_GITHUB_API_URL", ""))
        super().__init__(access, root, HEADERS, project=f"/repos/{quote(access.repo)}")
        as_app = any(env.get(name, "").strip() for name in (APP_ID, APP_KEY))
        self.app = App(access, root, env) if as_app else None
        owner, _, name = access.repo.partition("/")
        self._repository = {"owner": owner, "name": name}
        self._denied: dict[str, datetime] = {}

    async def sign_in(self) -> Mapping[str, str]:
        if self.app:
            await self.app.renew()
        self.access.require_token()
        return {"Authorization": f"Bearer {self.access.token}"}

    async def close(self) -> None:
        await super().close()
        if self.app:
            await self.app.close()

    async def account(self) -> str:
        return f"{await self.app.slug()}[bot]" if self.app else await super().account()

    async def pull(self, number: int) -> wire.Pull:
        if not (pull := await self.find(wire.Pull, f"pulls/{number}")):
            raise UsageError(f"{self.access.repo} has no pull request #{number}.")
        return pull

    async def merge_state(self, number: int) -> wire.MergeState:
        query = _ITEM % ("", "pullRequest", wire.MERGE_STATE)
        reply = await self.graphql(query, **self._repository, number=number)
        return self.parse(wire.MergeStateOf, reply).item

    async def rules(self, branch: str) -> Rules:
        # Private repositories on the free plan have no rulesets.
        rules = await self.if_allowed("rules", wire.Rule, f"rules/branches/{segment(branch)}", 403, 404)
        found = await self.find(wire.Branch, f"branches/{segment(branch)}")
        classic = found and found.required
        enforced = classic.checks if classic and classic.enforcement_level != "off" else ()
        return Rules(tuple(rules or ()), enforced)

    async def if_allowed(
        self, name: str, kind: type[A], path: str, *refusals: int, **query: object
    ) -> list[A] | None:
        """As `every`, but None if Pinard may not read such things, which those statuses also mean."""
        if name in self._denied and self.clock < self._denied[name]:
            return None
        with suppress(Denied), unless_rejected(*refusals):
            return await self.every(kind, path, **query)
        self._denied[name] = self.clock + _DENIED_FOR
        return None

    async def tip(self, branch: str) -> str:
        """Read the branch's commit, or "" if there is no such branch."""
        ref = await self.find(wire.Ref, f"git/ref/heads/{quote(branch)}")
        return ref.object.sha if ref else ""

    async def request(
        self, verb: str, path: str, query: Mapping[str, object] | None = None, body: object = None
    ) -> Reply:
        try:
            return await self._signed_in(verb, path, query, body)
        except Rejected as error:
            if error.status == 404 and not path:
                raise self.service.no_project(self.access.repo) from None
            if error.status == 404:
                # GitHub has the same words for a missing thing and for a hidden repository.
                await self.request("GET", "")
            raise

    async def graphql(self, query: str, **variables: object) -> Reply:
        """Run a query. GraphQL fails with status 200, and may give part of the data, which is never used."""
        reply = await self.request("POST", self._graphql, body={"query": query, "variables": variables})
        # Classic protection only puts words to a refusal, so a token that is not shown it can do without.
        errors = [one for one in self.parse(wire.Graph, reply).errors if "refUpdateRule" not in one.path]
        if not errors:
            return reply
        if any(error.type.startswith("RATE_LIMIT") for error in errors):
            raise self.limited(self._wait(reply))
        if not errors[0].type:
            # A timeout, whose words hold an id that differs each time.
            raise self.service.unreachable()
        status = {"NOT_FOUND": 404, "UNPROCESSABLE": 422}.get(errors[0].type, 403)
        raise self.service.answered(self.access.repo, status, errors[0].message)

    async def nodes(self, kind: type[A], item: str, number: int, connection: str, fields: str) -> list[A]:
        """Every node of one GraphQL connection of an issue or a pull request."""
        query = _ITEM % (", $after: String", item, _CONNECTION % (connection, fields))
        variables: dict[str, object] = {**self._repository, "number": number}
        found: list[A] = []
        for _ in range(MOST_PAGES):
            rows = self.parse(wire.Rows, await self.graphql(query, **variables)).rows
            try:
                found += [kind.model_validate(node) for node in rows.nodes]
            except ValidationError:
                raise self.service.not_its_api() from None
            if not rows.page.more:
                return found
            variables["after"] = rows.page.cursor
        raise self.too_many(f"{connection} on #{number}")

    def wait_for(self, reply: Reply) -> float | None:
        spent = reply.headers.get("X-RateLimit-Remaining") == "0"
        told = "Retry-After" in reply.headers or spent or "rate limit" in self.said(reply).lower()
        return self._wait(reply) if reply.status == 429 or (reply.status == 403 and told) else None

    def said(self, reply: Reply) -> str:
        try:
            return wire.Complaint.model_validate_json(reply.body).words
        except ValidationError:
            return super().said(reply)

    def _wait(self, reply: Reply) -> float:
        headers = reply.headers
        reset = headers.get("X-RateLimit-Reset", "")
        if "Retry-After" not in headers and headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
            return max(1, int(reset) - self.clock.timestamp())
        return wait_asked(headers.get("Retry-After", ""), self.clock)

    async def _signed_in(
        self, verb: str, path: str, query: Mapping[str, object] | None, body: object
    ) -> Reply:
        token = self.access.token
        try:
            return await super().request(verb, path, query, body)
        except Rejected as error:
            if error.status != 401 or not self.app:
                raise
        # An installation's token can be revoked before its time.
        await self.app.renew(refused=token)
        return await super().request(verb, path, query, body)
