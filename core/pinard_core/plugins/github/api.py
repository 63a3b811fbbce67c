"""Calls to one repository's API, and GitHub's ways of saying "wait" and "no"."""

from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import quote

from pydantic import ValidationError

from pinard_core.model.errors import Refused
from pinard_core.plugins.forge.answer import Answer
from pinard_core.plugins.forge.backoff import wait_asked
from pinard_core.plugins.forge.client import MOST_PAGES, Client, Reply
from pinard_core.plugins.forge.failures import Rejected
from pinard_core.plugins.github import wire
from pinard_core.plugins.github.access import access_to, api_urls
from pinard_core.plugins.scm import ScmContext

A = TypeVar("A", bound=Answer)

_CONNECTION = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    item: %s(number: $number) {
      rows: %s(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { %s } }
    }
  }
}"""


class Api(Client):
    def __init__(self, context: ScmContext) -> None:
        access = access_to(context)
        root, self._graphql = api_urls(access.url, context.env.get("PINARD_GITHUB_API_URL", ""))
        headers = {
            "Authorization": f"Bearer {access.token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        super().__init__(access, root, headers, project=f"/repos/{quote(access.repo)}")
        self._owner, _, self._name = access.repo.partition("/")
        self._account = ""

    async def account(self) -> str:
        self._account = self._account or (await self.get(wire.Account, "/user")).login
        return self._account

    async def tip(self, branch: str) -> str:
        """Empty if there is no such branch."""
        ref = await self.find(wire.Ref, f"git/ref/heads/{quote(branch)}")
        return ref.object.sha if ref else ""

    async def request(
        self, verb: str, path: str, query: Mapping[str, object] | None = None, body: object = None
    ) -> Reply:
        try:
            return await super().request(verb, path, query, body)
        except Rejected as error:
            if error.status == 404 and not path:
                raise self.service.no_project(self.access.repo) from None
            if error.status == 404:
                # GitHub has the same words for a missing thing and for a hidden repository.
                await self.request("GET", "")
            raise

    async def nodes(self, kind: type[A], item: str, number: int, connection: str, fields: str) -> list[A]:
        """Every node of one GraphQL connection of an issue or a pull request."""
        query = _CONNECTION % (item, connection, fields)
        variables: dict[str, object] = {"owner": self._owner, "name": self._name, "number": number}
        found: list[A] = []
        for _ in range(MOST_PAGES):
            rows = self._connection(
                await self.request("POST", self._graphql, body={"query": query, "variables": variables})
            )
            try:
                found += [kind.model_validate(node) for node in rows.nodes]
            except ValidationError:
                raise self.service.not_its_api() from None
            if not rows.page.more:
                return found
            variables["after"] = rows.page.cursor
        raise Refused(f"GitHub lists over {MOST_PAGES} pages of {connection} on #{number}: too many.")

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

    def _connection(self, reply: Reply) -> wire.Connection:
        """GraphQL fails with status 200, and may give part of the data too. A part is never used."""
        answer = self.parse(wire.Graph, reply)
        if any(error.type.startswith("RATE_LIMIT") for error in answer.errors):
            raise self.limited(self._wait(reply))
        if answer.errors:
            error = answer.errors[0]
            if not error.type:
                # A timeout, whose words hold an id that differs each time.
                raise self.service.unreachable()
            status = 404 if error.type == "NOT_FOUND" else 403
            raise self.service.answered(self.access.repo, status, error.message)
        if not answer.rows:
            raise self.service.not_its_api()
        return answer.rows
