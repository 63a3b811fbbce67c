"""Where GitLab is, and the failures that are its own."""

from pinard_core.model.errors import PinardError
from pinard_core.plugins.forges.common.access import Access, base_url
from pinard_core.plugins.forges.common.failures import Service
from pinard_core.plugins.protocols.scm import ScmContext


class GitLab(Service):
    def answered(self, repo: str, status: int, said: str) -> PinardError:
        if status == 403 and "insufficient_scope" in said:
            return self.lacks_scope()
        if status == 404 and "project not found" in said.lower():
            return self.no_project(repo)
        return super().answered(repo, status, said)


def access_to(context: ScmContext) -> Access:
    service = GitLab(
        name="GitLab",
        url=base_url(context.config.gitlab_host, "gitlab.com", "/api/v4"),
        token_variable="PINARD_GITLAB_TOKEN",
        token_kind="an access token with the `api` scope",
        ca_variable="PINARD_GITLAB_CA",
        address_setting="gitlab_host in vignes.yaml",
        rights="is at least a Developer there",
    )
    return Access(context, service)
