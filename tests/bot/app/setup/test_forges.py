"""`pinard setup github` and `pinard setup gitlab`, and the rights that they check."""

import re
from urllib.parse import parse_qsl

import pytest
from aiohttp import web

from pinard_core.config.env_file import read_variables
from pinard_core.config.schema import Config, Vigne
from pinard_core.plugins.forges.github import rights as github_rights
from pinard_core.plugins.forges.gitlab import rights as gitlab_rights
from pinard_core.plugins.protocols.scm import ScmContext
from tests.standins.gitlab import routing, shapes
from tests.support.github import use_github
from tests.support.gitlab import use_gitlab


@pytest.fixture
def granted(monkeypatch):
    """What GitLab says of the token and its role: api/personal_access_tokens.md, and api/projects.md."""
    granted, project = {"scopes": ["api"], "level": 40}, shapes.project
    monkeypatch.setattr(routing, "ROUTES", [*routing.ROUTES])
    routing.route("GET /personal_access_tokens/self")(
        lambda _: {"scopes": granted["scopes"], "expires_at": "2031-01-02"}
    )

    def with_role(one):
        role = {"project_access": {"access_level": granted["level"]}, "group_access": None}
        return project(one) | {"permissions": role}

    monkeypatch.setattr(shapes, "project", with_role)
    return granted


async def judged(rights, forge, name, folder):
    config = Config(**{f"{name}_host": forge.url}, vignes={"api": Vigne(path=folder, repo="acme/api")})
    found = await rights.examine(ScmContext(config, "api", forge.env, folder, folder, lambda _: None))
    return " ".join(f"{one.verdict}: {one.text}" for one in found if one.verdict != "ok")


@pytest.mark.parametrize(
    ("scopes", "level", "said"),
    [
        (["api"], 40, ""),
        (["api"], 30, "warning: .*may not merge into main."),
        (["api"], 20, "failed: .*cannot push."),
        (["read_api", "write_repository"], 40, "failed: It lacks the scope `api`.*"),
    ],
)
async def test_what_a_gitlab_token_lacks_is_named(gitlab, granted, tmp_path, scopes, level, said):
    gitlab.project.push("main", {"a.txt": "one\n"})
    granted.update(scopes=scopes, level=level)
    assert re.fullmatch(said, await judged(gitlab_rights, gitlab, "gitlab", tmp_path))


@pytest.mark.parametrize(
    ("scopes", "push", "said"),
    [
        ("repo, workflow", True, ""),
        ("repo", True, "warning: It lacks the scope `workflow`.*"),
        ("public_repo, workflow", True, "failed: It lacks the scope `repo`."),
        ("repo, workflow", False, "failed: .*may only read acme/api."),
        (None, True, "warning: .*fine-grained.*"),
    ],
)
async def test_what_a_github_token_lacks_is_named(github, tmp_path, scopes, push, said):
    # "Scopes for OAuth apps" has the header, and "Get a repository" the body.
    headers = {"x-oauth-scopes": scopes} if scopes else {}
    body = {"private": True, "permissions": {"pull": True, "push": push}}
    github.before("/repos/acme/api$", lambda: web.json_response(body, headers=headers))
    assert re.fullmatch(said, await judged(github_rights, github, "github", tmp_path))


async def test_a_gitlab_token_is_stored_only_once_it_works(site, gitlab, granted):
    use_gitlab(site, gitlab)
    del site.env["PINARD_GITLAB_TOKEN"]
    refused = await site.pinard("setup", "gitlab", stdin="glpat-revoked\n", status=2)
    assert f"{gitlab.url}/-/user_settings/personal_access_tokens?name=Pinard&scopes=api" in refused.out
    assert refused.err.count("refuses Pinard's token") == 1
    assert not site.vignoble.env_file.exists()

    ran = await site.pinard("setup", "gitlab", stdin=f'export PINARD_GITLAB_TOKEN="{gitlab.token}"\r\n')
    assert "git can push" in ran.out
    assert gitlab.token not in ran.out + ran.err
    assert read_variables(site.vignoble.env_file) == gitlab.env


@pytest.mark.long
async def test_an_app_is_checked_kept_on_a_second_run_and_given_up_for_a_token(site, github):
    use_github(site, github)
    del site.env["PINARD_GITHUB_TOKEN"]
    app = github.use_app()
    (key := site.folder / "my app.pem").write_text(github.app.pem)
    words = ("setup", "github", "--app-id", github.app.id, "--key-file", key)
    github.app.installed = False
    refused = await site.pinard(*words, status=2)
    assert "is not installed on acme/api" in refused.err
    link = dict(parse_qsl(re.search(r"/organizations/acme/settings/apps/new\?(\S+)", refused.out)[1]))
    assert (link["contents"], link["webhook_active"], link["public"]) == ("write", "false", "false")

    github.app.installed = True
    await site.pinard(*words)
    await site.pinard("setup", "github")
    assert read_variables(site.vignoble.env_file) == app

    github.app = None
    await site.pinard("setup", "github", "--token", stdin=github.token)
    assert read_variables(site.vignoble.env_file) == dict.fromkeys(app, "") | github.env
