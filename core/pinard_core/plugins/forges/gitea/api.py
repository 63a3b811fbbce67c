"""Where Gitea is, how it pages its lists, and the failures that are its own."""

from typing import TypeVar

from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.plugins.forges.common.access import Access, base_url, segment
from pinard_core.plugins.forges.common.answer import Answer, Row
from pinard_core.plugins.forges.common.api import MOST_PAGES
from pinard_core.plugins.forges.common.client import Client
from pinard_core.plugins.forges.common.failures import Service
from pinard_core.plugins.forges.gitea import wire
from pinard_core.plugins.protocols.scm import ScmContext

R = TypeVar("R", bound=Row)

PAGE = 50


class Gitea(Service):
    def answered(self, repo: str, status: int, said: str) -> PinardError:
        if status == 403 and "required scope" in said:
            return self.lacks_scope()
        return super().answered(repo, status, said)


class Api(Client):
    page_size = ("limit", PAGE)

    def __init__(self, context: ScmContext) -> None:
        # No server is a safe guess: the token would go to it.
        if not context.config.gitea_host.strip():
            raise ConfigError("Set gitea_host in vignes.yaml to your Gitea or Forgejo, such as codeberg.org.")
        service = Gitea(
            name="Gitea",
            url=base_url(context.config.gitea_host, "", "/api/v1"),
            token_variable="PINARD_GITEA_TOKEN",
            token_kind="an access token with the scopes write:repository, write:issue and read:user",
            ca_variable="PINARD_GITEA_CA",
            address_setting="gitea_host in vignes.yaml",
        )
        access = Access(context, service)
        project = "/repos/" + "/".join(map(segment, access.repo.split("/")))
        super().__init__(access, f"{access.url}/api/v1", {"Authorization": f"token {access.token}"}, project)

    async def repository(self) -> wire.Repository:
        if not (found := await self.find(wire.Repository, "")):
            raise self.service.no_project(self.access.repo)
        return found

    async def branch(self, name: str) -> wire.Branch | None:
        return await self.find(wire.Branch, f"branches/{segment(name)}")

    async def protection(self, branch: wire.Branch | None) -> wire.Protection:
        """The branch's further rules, as far as Pinard's account may read them."""
        name = branch.effective_branch_protection_name if branch else ""
        found = await self.find(wire.Protection, f"branch_protections/{segment(name)}") if name else None
        return found or wire.Protection()

    async def is_behind(self, pull: wire.Pull) -> bool:
        if pull.merge_base == pull.base_sha:
            return False
        # `merge_base` follows a push only once Gitea has checked for conflicts.
        query = {"sha": pull.base_sha, "not": pull.sha, "limit": 1}
        brief = dict.fromkeys(("stat", "verification", "files"), "false")
        return bool(await self.page(Answer, "commits", **query, **brief))

    async def listed(self, kind: type[R], path: str, *, counted: bool = True, **query: object) -> list[R]:
        """Read a whole list, by id. Few link to their next page, some ignore it, and pages may be cut.

        Without `counted`, the list's X-Total-Count is known to count only the page.
        """
        found: dict[int, R] = {}
        for page in range(1, MOST_PAGES + 1):
            reply = await self.request("GET", path, {**query, "limit": PAGE, "page": page})
            new = {row.id: row for row in self.rows(kind, reply) if row.id not in found}
            found |= new
            if not new or (counted and reply.headers.get("X-Total-Count") == str(len(found))):
                return [found[id] for id in sorted(found)]
        raise self.too_many(path)
