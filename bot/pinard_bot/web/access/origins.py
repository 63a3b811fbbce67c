"""Whether a request was meant for this dashboard, and came from it."""

import re
from collections.abc import Mapping

from pinard_core.bus.sign_in import Whereabouts

# On any port, for SSH tunnels. No other site's DNS can claim these names.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?")


def objection(where: Whereabouts, headers: Mapping[str, str], *, reads_only: bool) -> str:
    """Why it is refused, if it is. A socket, or a POST, does more than read."""
    host, origin = headers.get("host", "").lower(), headers.get("origin")
    named = {url.partition("://")[2]: url for url in (where.direct_url, where.url)}
    if host not in named and not _LOOPBACK.fullmatch(host):
        return "The dashboard does not answer to that name. An admin can set dashboard.url in vignes.yaml."
    if origin is None:
        # Browsers name no origin for an image or a script, but do say whether another site wants it.
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        fine = reads_only and not (foreign and headers.get("sec-fetch-dest") != "document")
    else:
        # A proxy may put its own way to us in Host.
        fine = origin in (where.url, named.get(host, f"http://{host}"))
    return "" if fine else "The request did not come from the dashboard's own pages."


# For every answer.
HEADERS = {
    # NiceGUI starts from inline scripts, and Vue compiles its templates in the browser.
    "content-security-policy": "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    # Not `no-referrer`, with which a form's origin is sent as "null".
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
}
