"""What every platform's requests share: the API's address, the proxy, and failures of the network."""

import contextlib
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from pinard_bot.model.platform import TryAgain
from pinard_core.model.errors import ConfigError


def api_url(env: Mapping[str, str], variable: str, usual: str) -> str:
    """The API's address, with no final slash: the usual one, unless the variable gives another."""
    url = env.get(variable, "").strip().rstrip("/") or usual
    if not url.startswith(("http://", "https://")):
        raise ConfigError(f"{variable} must be a whole URL, such as {usual}.")
    return url


def proxy_for(url: str) -> str | None:
    address = urlsplit(url)
    return None if proxy_bypass(address.netloc) else getproxies().get(address.scheme)


@contextlib.contextmanager
def failures_of(title: str) -> Iterator[None]:
    """Turn a time-out or a failure of the network into `TryAgain`, naming the platform."""
    try:
        yield
    except TimeoutError as error:
        raise TryAgain(f"{title} did not answer in time.") from error
    except aiohttp.ClientResponseError as error:
        # Its own text has the URL, which can hold a secret.
        raise TryAgain(f"{title} answered with HTTP {error.status}.") from None
    except (aiohttp.ClientError, OSError) as error:
        raise TryAgain(f"{title} cannot be reached: {error}.") from error
