"""Setting up GitLab."""

from functools import partial

from pinard_bot.app.setup import asking, forges
from pinard_core.client.output import say
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.origin import token_variable
from pinard_core.plugins.forges.common.access import base_url, project_path
from pinard_core.plugins.forges.gitlab import rights


def set_up(vignoble: Vignoble) -> None:
    config, repos = forges.configuration(vignoble, "gitlab")
    url = base_url(config.gitlab_host, "gitlab.com", "/api/v4")
    say(_opening(url, [project_path(repo, url) for repo in repos]))
    ask = partial(asking.for_tokens, {token_variable("gitlab"): "Access token (glpat-…)"})
    forges.connect(vignoble, config, "gitlab", ask, rights.examine)


def _opening(url: str, repos: list[str]) -> str:
    members = "".join(f"   {url}/{repo}/-/project_members\n" for repo in repos)
    return (
        "Pinard needs an account of its own: it takes every issue assigned to that account for work.\n\n"
        f"1. Make that account a Developer here, or a Maintainer if only they may merge:\n\n{members}\n"
        "2. Signed in as that account, open this link, and create the token. Its one scope is filled in:\n\n"
        f"   {url}/-/user_settings/personal_access_tokens?name=Pinard&scopes=api\n\n"
        "A project's or a group's access token, with that role and scope, needs no account.\n"
    )
