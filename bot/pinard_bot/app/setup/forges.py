"""Setting up GitLab, or GitHub with a token or as an App."""

import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import click

from pinard_bot.app.setup import asking
from pinard_core.app.doctor import forges
from pinard_core.client.output import remark, say
from pinard_core.config.reading import read_text
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.config_files.repository import FORGES, token_variable
from pinard_core.model.errors import ConfigError, UsageError
from pinard_core.plugins.forges.common.access import base_url, project_path
from pinard_core.plugins.forges.github import rights as github_rights
from pinard_core.plugins.forges.github.access import APP_ID, APP_KEY, web_url
from pinard_core.plugins.forges.github.app import PERMISSIONS, private_key
from pinard_core.plugins.forges.gitlab import rights as gitlab_rights


def configuration(vignoble: Vignoble, forge: str) -> tuple[Config, list[str]]:
    """The configuration, and the forge's repositories. With none, no credential could be tried."""
    config = load(vignoble)
    if not (names := forges.projects_on(config, forge)):
        raise ConfigError(
            f"No project in vignes.yaml is on {FORGES[forge]}. Add one with `pinard add vigne`, or run "
            "these with your own names, and then this again:\n"
            f"  pinard config set vignes.{(name := next(iter(config.vignes), 'NAME'))}.repo OWNER/NAME\n"
            f"  pinard config set vignes.{name}.scm {forge}\n"
            f"  pinard config set {forge}_host HOST    # only for a server of your own"
        )
    vignes = (config.vignes[name] for name in names)
    return config, list(
        dict.fromkeys(v.repo if v.scm == forge else v.tracker_project or v.repo for v in vignes)
    )


def connect(vignoble: Vignoble, config: Config, forge: str, ask: asking.Ask, rights: forges.Rights) -> None:
    examine = partial(forges.try_credentials, vignoble, config, forge, rights)
    if not asking.restart(asking.obtain(vignoble, ask, examine)):
        say("Start Pinard with `pinard up`.")
    if not any(forge in person.accounts for person in config.people.values()):
        say(
            f"Issues and comments from {FORGES[forge]} wait for an Accept until their author is known. Add "
            f"each person to vignes.yaml, as in `people: {{lead: {{role: approver, {forge}: USER}}}}`."
        )


def set_up_gitlab(vignoble: Vignoble) -> None:
    config, repos = configuration(vignoble, "gitlab")
    url = base_url(config.gitlab_host, "gitlab.com", "/api/v4")
    say(_gitlab_opening(url, [project_path(repo, url) for repo in repos]))
    ask = partial(asking.for_tokens, {token_variable("gitlab"): "Access token (glpat-…)"})
    connect(vignoble, config, "gitlab", ask, gitlab_rights.examine)


def _gitlab_opening(url: str, repos: list[str]) -> str:
    members = "".join(f"   {url}/{repo}/-/project_members\n" for repo in repos)
    return (
        "Pinard needs an account of its own: it takes every issue assigned to that account for work.\n\n"
        f"1. Make that account a Developer here, or a Maintainer if only they may merge:\n\n{members}\n"
        "2. Signed in as that account, open this link, and create the token. Its one scope is filled in:\n\n"
        f"   {url}/-/user_settings/personal_access_tokens?name=Pinard&scopes=api\n\n"
        "A project's or a group's access token, with that role and scope, needs no account.\n"
    )


def set_up_github(vignoble: Vignoble, *, as_app: bool | None, app_id: str, key_file: str) -> None:
    """Connect GitHub. With `as_app` None, it goes on with whichever kind of credential is stored."""
    if as_app is False and (app_id or key_file):
        raise UsageError("--app-id and --key-file are for an App. Leave them out, or leave out --token.")
    config, repos = configuration(vignoble, "github")
    url = web_url(config.github_host)
    repos = [project_path(repo, url) for repo in repos]
    if as_app or app_id or key_file or (as_app is None and _app_variables(vignoble.env)):
        say(_app_opening(url, repos))
        flags = {APP_ID: asking.pasted(app_id)} if app_id else {}
        flags |= {APP_KEY: _key_in(key_file)} if key_file else {}
        ask: asking.Ask = partial(_ask_for_app, flags)
    else:
        say(_token_opening(url, repos))
        ask = _ask_for_token
    connect(vignoble, config, "github", ask, github_rights.examine)


def _token_opening(url: str, repos: list[str]) -> str:
    members = "".join(f"   {url}/{repo}/settings/access\n" for repo in repos)
    return (
        "Pinard needs an account of its own: it takes every issue assigned to that account for work.\n"
        "A GitHub App needs no account, and has narrower rights: `pinard setup github --app`.\n\n"
        f"1. Give that account the Write role here, and accept the invitation:\n\n{members}\n"
        "2. Signed in as that account, open this link, and generate the token. Its scopes are filled in:"
        f"\n\n   {url}/settings/tokens/new?description=Pinard&scopes=repo,workflow\n"
    )


def _app_opening(url: str, repos: list[str]) -> str:
    owners = list(dict.fromkeys(repo.partition("/")[0] for repo in repos))
    # A private App can be installed only on the account that owns it.
    settings = {"webhook_active": "false", "public": str(len(owners) > 1).lower()}
    query = urlencode(
        {"name": f"pinard-{owners[0]}"[:34], "url": f"{url}/{repos[0]}"} | settings | PERMISSIONS
    )
    return (
        "1. Open this link, and create the App. Its permissions are filled in, and it needs no webhook:\n\n"
        f"   {url}/organizations/{owners[0]}/settings/apps/new?{query}\n\n"
        f"   If {owners[0]} is a person, and not an organisation, use this one:\n\n"
        f"   {url}/settings/apps/new?{query}\n\n"
        "2. On the App's page, note the App ID, and generate a private key. A .pem file is downloaded.\n"
        f"3. Under Install App, install it on only these repositories: {', '.join(repos)}.\n"
    )


def _app_variables(env: Mapping[str, str]) -> list[str]:
    return [name for name in (APP_ID, APP_KEY) if env.get(name, "").strip()]


def _ask_for_token(env: Mapping[str, str]) -> dict[str, str]:
    token = asking.for_tokens({token_variable("github"): "Access token (ghp_…)"}, env)
    # Or the App would be used in its place.
    return token | dict.fromkeys(_app_variables(env), "")


def _ask_for_app(flags: dict[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """Ask for the App's id and key. What the flags gave serves the first try only."""
    given = {name: env.get(name, "") for name in (APP_ID, APP_KEY)} | flags
    if sys.stdin.isatty() and APP_ID not in flags:
        given[APP_ID] = asking.pasted(click.prompt("App ID", default=given[APP_ID] or None))
    if sys.stdin.isatty() and APP_KEY not in flags:
        given[APP_KEY] = _typed_key(given[APP_KEY])
    flags.clear()
    if not all(given.values()):
        raise UsageError("With no terminal to ask in, give --app-id ID and --key-file FILE.")
    return given


def _typed_key(present: str) -> str:
    label = "Path of the .pem file" + ("; Enter keeps the last key" if present else "")
    while path := click.prompt(label, default="" if present else None, show_default=False).strip():
        try:
            # A file that is dragged into a terminal comes quoted, or with its spaces escaped.
            return _key_in(path.strip("'\"").replace("\\ ", " "))
        except ConfigError as error:
            remark(str(error))
    return present


def _key_in(path: str) -> str:
    """Read an App's private key. No message quotes the path, in case it is the key itself."""
    try:
        private_key(text := read_text(Path(path).expanduser()))
    except (ConfigError, RuntimeError):
        raise ConfigError(
            "That is not the path of an App's private key. Give the downloaded .pem file's."
        ) from None
    return text
