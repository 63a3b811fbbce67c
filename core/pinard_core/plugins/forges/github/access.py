"""Where GitHub is, whom Pinard signs in as, and the failures that are GitHub's own."""

from urllib.parse import urlsplit

from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.plugins.forges.common.access import Access, base_url
from pinard_core.plugins.forges.common.failures import Service
from pinard_core.plugins.protocols.scm import ScmContext

APP_ID, APP_KEY = "PINARD_GITHUB_APP_ID", "PINARD_GITHUB_APP_KEY"
HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


class Denied(ConfigError):
    """The token or the App has no permission for this part of the API."""


class GitHub(Service):
    def answered(self, repo: str, status: int, said: str) -> PinardError:
        if status == 403 and "Resource not accessible by integration" in said:
            return Denied(f"Pinard's GitHub App lacks a permission for {repo}. `pinard doctor` names it.")
        if status == 403 and "Resource not accessible by" in said:
            return Denied(str(self.lacks_scope()))
        if status == 403 and "SAML enforcement" in said:
            return ConfigError(
                f"The owner of {repo} requires single sign-on. Authorise Pinard's token for that "
                f"organisation at {self.url}/settings/tokens."
            )
        return super().answered(repo, status, said)


def web_url(host: str) -> str:
    return base_url(host, "github.com", "/api/v3").replace("://api.github.com", "://github.com")


def api_urls(web: str, given: str = "") -> tuple[str, str]:
    """The addresses of REST and of GraphQL. GitHub's own clouds have a host for them; a server, a path."""
    host = urlsplit(web).netloc.lower()
    usual = f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{web}/api/v3"
    rest = base_url(given, usual, "")
    return rest, f"{rest.removesuffix('/v3')}/graphql"


def access_to(context: ScmContext) -> Access:
    overridden = context.env.get("PINARD_GITHUB_API_URL", "").strip()
    service = GitHub(
        name="GitHub",
        url=web_url(context.config.github_host),
        token_variable="PINARD_GITHUB_TOKEN",
        token_kind="a classic access token with the `repo` and `workflow` scopes",
        ca_variable="PINARD_GITHUB_CA",
        address_setting="PINARD_GITHUB_API_URL" if overridden else "github_host in vignes.yaml",
        rights="has the Write role there",
    )
    return Access(context, service, git_user="x-access-token")
