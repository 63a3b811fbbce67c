"""What to tell people when a call fails. The words hold no time or count, so a lasting fault is told once."""

import requests

from pinard_core.model.errors import ConfigError, PinardError, Unavailable
from pinard_core.model.text import headline

_SET_TOKEN = "Set PINARD_GITLAB_TOKEN to an access token with the `api` scope, and restart Pinard."


class Rejected(PinardError):
    """GitLab would not do this one thing. Callers that know what the status means say it better."""

    def __init__(self, status: int, said: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.said = said


def no_token() -> PinardError:
    return ConfigError(f"Pinard has no GitLab token. {_SET_TOKEN}")


def malformed_token() -> PinardError:
    return ConfigError(f"The GitLab token holds characters that no token has. {_SET_TOKEN}")


def rate_limited(url: str) -> PinardError:
    return Unavailable(
        f"GitLab at {url} asked Pinard to wait (rate limit), so what Pinard shows may be stale. "
        "It will go on by itself. If this happens often, raise poll_seconds."
    )


def not_gitlab(url: str) -> PinardError:
    return Unavailable(
        f"The answer from {url} is not that of GitLab's API. Check gitlab_host in vignes.yaml."
    )


def unanswered(url: str, error: OSError) -> PinardError:
    if isinstance(error, requests.exceptions.SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
        return ConfigError(
            f"The certificate of GitLab at {url} is not trusted. If a private authority signed it, set "
            "PINARD_GITLAB_CA to that authority's PEM file and restart Pinard. "
            "Otherwise check its name and dates."
        )
    return unreachable(url)


def unreachable(url: str) -> PinardError:
    return Unavailable(
        f"GitLab at {url} cannot be reached, or is failing. Pinard keeps trying. "
        "If this lasts, check the network, and gitlab_host in vignes.yaml."
    )


def answered(url: str, repo: str, status: int, said: str) -> PinardError:
    said = headline(said, 300)
    if status == 429:
        return rate_limited(url)
    if status >= 500:
        return unreachable(url)
    if said.startswith("<"):
        # A web page, whose 404 says nothing about what GitLab has.
        return not_gitlab(url)
    if status == 401:
        words = (
            f"GitLab at {url} refuses Pinard's token: it has expired, was revoked or is wrong. {_SET_TOKEN}"
        )
        return Rejected(status, said, words)
    if status == 403 and "insufficient_scope" in said:
        return ConfigError(f"Pinard's token for GitLab at {url} lacks a scope. {_SET_TOKEN}")
    if status == 404 and "project not found" in said.lower():
        return ConfigError(
            f"GitLab at {url} has no project {repo}, or Pinard's account cannot see it. "
            "Correct `repo` in vignes.yaml, or make that account a member."
        )
    fix = " Check that Pinard's account is at least a Developer there." if status == 403 else ""
    return Rejected(status, said, f"GitLab refused a request about {repo}: {said or status}.{fix}")
