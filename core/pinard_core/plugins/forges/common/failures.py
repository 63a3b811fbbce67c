"""What to tell people when a call fails. The words hold no time or count, so a lasting fault is told once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pinard_core.model.errors import ConfigError, PinardError, Unavailable
from pinard_core.model.text import headline


class Rejected(PinardError):
    """The service would not do this one thing. Callers that know what the status means say it better."""

    def __init__(self, status: int, said: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.said = said


@contextmanager
def unless_rejected(*statuses: int) -> Iterator[None]:
    """Go on after the block if the service refuses a call in it with one of those statuses."""
    try:
        yield
    except Rejected as error:
        if error.status not in statuses:
            raise


@dataclass(frozen=True, kw_only=True)
class Service:
    """One server, as people know it. A plugin overrides `answered` for the answers that are its own."""

    name: str
    url: str
    token_variable: str
    # Completes "Set TOKEN_VARIABLE to …".
    token_kind: str
    ca_variable: str
    # Completes "Check …", when the address may be wrong.
    address_setting: str
    # Completes "Check that Pinard's account …", when a request is forbidden.
    rights: str = "may write there"

    def no_token(self) -> PinardError:
        return ConfigError(f"Pinard has no {self.name} token. {self._set_token}")

    def malformed_token(self) -> PinardError:
        return ConfigError(f"The {self.name} token holds characters that no token has. {self._set_token}")

    def refused_token(self, status: int, said: str) -> PinardError:
        cause = "it has expired, was revoked or is wrong"
        return Rejected(status, said, f"{self._at} refuses Pinard's token: {cause}. {self._set_token}")

    def lacks_scope(self) -> PinardError:
        return ConfigError(f"Pinard's token for {self._at} lacks a scope. {self._set_token}")

    def no_project(self, repo: str) -> PinardError:
        return ConfigError(
            f"{self._at} has no project {repo}, or Pinard's account cannot see it. "
            "Correct `repo` in vignes.yaml, or make that account a member."
        )

    def rate_limited(self) -> PinardError:
        return Unavailable(
            f"{self._at} asked Pinard to wait (rate limit), so what Pinard shows may be stale. "
            "It will go on by itself. If this happens often, raise poll_seconds."
        )

    def not_its_api(self) -> PinardError:
        return Unavailable(
            f"The answer from {self.url} is not that of {self.name}'s API. Check {self.address_setting}."
        )

    def unreachable(self) -> PinardError:
        return Unavailable(
            f"{self._at} cannot be reached, or is failing. Pinard keeps trying. "
            f"If this lasts, check the network, and {self.address_setting}."
        )

    def unanswered(self, error: Exception) -> PinardError:
        if "CERTIFICATE_VERIFY_FAILED" not in str(error):
            return self.unreachable()
        return ConfigError(
            f"The certificate of {self._at} is not trusted. If a private authority signed it, set "
            f"{self.ca_variable} to that authority's PEM file and restart Pinard. "
            "Otherwise check its name and dates."
        )

    def answered(self, repo: str, status: int, said: str) -> PinardError:
        said = headline(said, 300)
        if status == 429:
            return self.rate_limited()
        if status >= 500:
            return self.unreachable()
        if said.startswith("<"):
            # A web page, whose 404 says nothing about what the service has.
            return self.not_its_api()
        if status == 401:
            return self.refused_token(status, said)
        fix = f" Check that Pinard's account {self.rights}." if status == 403 else ""
        cause = said.rstrip(".") or status
        return Rejected(status, said, f"{self.name} refused a request about {repo}: {cause}.{fix}")

    @property
    def _at(self) -> str:
        return f"{self.name} at {self.url}"

    @property
    def _set_token(self) -> str:
        return f"Set {self.token_variable} to {self.token_kind}, and restart Pinard."
