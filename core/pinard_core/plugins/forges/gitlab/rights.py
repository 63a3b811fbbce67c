"""What Pinard's token and account may do in a project, beside what they need."""

from datetime import date

from pinard_core.model.health import Finding, failed, ok, warning
from pinard_core.plugins.forges.common.access import segment
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.gitlab.api import Api
from pinard_core.plugins.protocols.scm import ScmContext

_DEVELOPER, _MAINTAINER = 30, 40


class _Token(Answer):
    scopes: list[str]
    expires_at: date | None = None


class _Membership(Answer):
    access_level: int


class _Project(Answer):
    permissions: dict[str, _Membership | None] = {}


class _Branch(Answer):
    protected: bool = False
    developers_can_merge: bool = False


async def examine(context: ScmContext) -> list[Finding]:
    api = Api(context)
    access, target = api.access, api.access.vigne.default_branch
    try:
        token = await api.get(_Token, "/personal_access_tokens/self")
        project = await api.get(_Project, "")
        branch = await api.find(_Branch, f"repository/branches/{segment(target)}")
    finally:
        await api.close()
    found = [_judge(token)]
    members = f"{access.url}/{access.repo}/-/project_members"
    # None is given for an administrator, or for a member of a group that the project is shared with.
    level = max((one.access_level for one in project.permissions.values() if one), default=_MAINTAINER)
    if level < _DEVELOPER:
        text = f"The account is less than a Developer of {access.repo}, so it cannot push."
        found.append(failed("Role", text, f"Make it a Developer or a Maintainer at {members}."))
    elif level < _MAINTAINER and branch and branch.protected and not branch.developers_can_merge:
        text = f"The account is a Developer of {access.repo}, and Developers may not merge into {target}."
        fix = f"Unless it is allowed by name, merge on GitLab, or make it a Maintainer at {members}."
        found.append(warning("Role", text, fix))
    return found


def _judge(token: _Token) -> Finding:
    if "api" not in token.scopes:
        text = f"It lacks the scope `api`, and has only {', '.join(token.scopes)}."
        return failed("Token", text, "Make another with the link above.")
    until = f" It expires on {token.expires_at}: run this again before then." if token.expires_at else ""
    return ok("Token", f"It has the scope `api`.{until}")
