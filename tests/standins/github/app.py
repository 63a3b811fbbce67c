"""A GitHub App, installed on the repository.

Follows GitHub's docs: "Generating a JSON Web Token (JWT) for a GitHub App", "Generating an installation
access token for a GitHub App" and "Authenticating as a GitHub App installation".
"""

import secrets
from datetime import timedelta
from functools import cache

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.standins.github.routing import Violation, found
from tests.standins.gitlab.records import Refusal


@cache
def _key():
    return rsa.generate_private_key(65537, 2048)


class App:
    id, slug, installation = "4711", "pinard-acme", 99

    def __init__(self, github):
        self.github, self.installed = github, True
        self.permissions = dict.fromkeys(("contents", "pull_requests", "issues", "actions"), "write")
        self.permissions |= dict.fromkeys(("checks", "statuses", "metadata"), "read")
        # When each token expires. To revoke one, remove it.
        self.tokens, self.life = {}, timedelta(hours=1)
        # GitHub hands out PKCS#1: "Managing private keys for GitHub Apps".
        self.pem = (
            _key().private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()
        )

    def takes(self, token):
        return token in self.tokens and self.github.clock.now() < self.tokens[token]

    def answer(self, seen, token):
        self._verify(token)
        if seen.matches("^GET /api/v3/app$"):
            return 200, {"slug": self.slug, "html_url": f"{self.github.url}/github-apps/{self.slug}"}
        found(self.installed)
        if seen.matches("^GET .*/installation$"):
            self.github.find_project(seen.path.removeprefix("/api/v3/repos/").removesuffix("/installation"))
            shown = {"id": self.installation, "app_slug": self.slug, "permissions": self.permissions}
            return 200, shown | {"html_url": f"{self.github.url}/settings/installations/{self.installation}"}
        if not seen.matches(r"^POST /api/v3/app/installations/\d+/access_tokens$"):
            raise Violation("no such route")
        found(f"/{self.installation}/" in seen.path)
        token, until = f"ghs_{secrets.token_hex(18)}", self.github.clock.now() + self.life
        self.tokens[token] = until
        return 201, {"token": token, "expires_at": until.strftime("%Y-%m-%dT%H:%M:%SZ")}

    def _verify(self, token):
        try:
            # The dates are checked below, by the stand-in's own clock.
            options = {"require": ["iat", "exp", "iss"], "verify_iat": False, "verify_exp": False}
            claims = jwt.decode(token, _key().public_key(), ["RS256"], options, issuer=self.id)
        except jwt.InvalidTokenError:
            raise Refusal(401, "A JSON web token could not be decoded") from None
        now = self.github.clock.now().timestamp()
        if not claims["iat"] <= now < claims["exp"] <= now + 600:
            raise Refusal(401, "The dates of the JSON web token are not valid")
