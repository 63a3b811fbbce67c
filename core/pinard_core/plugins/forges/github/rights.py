"""What Pinard's token and account may do in a repository, beside what they need."""

from pinard_core.model.health import Finding, failed, ok, warning
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.github.api import Api
from pinard_core.plugins.protocols.scm import ScmContext

_ANOTHER = "Add it to the token, or make another with the link above."


class _Repository(Answer):
    private: bool = True
    permissions: dict[str, bool] = {}


async def examine(context: ScmContext) -> list[Finding]:
    """Check the token's scopes and the account's role. An App is left to the plugin's own `examine`."""
    api = Api(context)
    try:
        if api.app:
            return []
        reply = await api.request("GET", "")
        repository = api.parse(_Repository, reply)
    finally:
        await api.close()
    found = [_judge(reply.headers.get("X-OAuth-Scopes"), private=repository.private)]
    if repository.permissions.get("push") is False:
        repo = api.access.repo
        fix = f"Give it the Write role at {api.access.url}/{repo}/settings/access."
        found.append(failed("Role", f"The account may only read {repo}.", fix))
    return found


def _judge(header: str | None, *, private: bool) -> Finding:
    if header is None:
        return warning(
            "Token",
            "GitHub does not tell what a fine-grained token may do.",
            "It needs to write contents, pull requests, issues, actions and workflows, and to read statuses.",
        )
    scopes = {scope.strip() for scope in header.split(",")}
    if "repo" not in scopes and (private or "public_repo" not in scopes):
        return failed("Token", "It lacks the scope `repo`.", _ANOTHER)
    if "workflow" not in scopes:
        return warning(
            "Token", "It lacks the scope `workflow`, so it cannot push a changed workflow.", _ANOTHER
        )
    return ok("Token", "It has the scopes that Pinard needs.")
