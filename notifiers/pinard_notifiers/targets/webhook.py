"""Any HTTP endpoint, signed by the Standard Webhooks scheme."""

import base64
import hmac
import json
import time
from typing import ClassVar

from pinard_core.config.section import Section
from pinard_core.model.errors import ConfigError
from pinard_core.model.notifications import Alert
from pinard_core.plugins.protocols.notifier import NotifierContext
from pinard_notifiers.targets.posting import address, post

# The scheme's own minimum.
_KEY_BYTES = 24


class WebhookOptions(Section):
    url_env: str = "WEBHOOK_URL"
    secret_env: str = "WEBHOOK_SECRET"


class WebhookNotifier:
    options: ClassVar[type[Section]] = WebhookOptions

    def __init__(self, context: NotifierContext[WebhookOptions]) -> None:
        variable = context.options.secret_env
        self._url = address(context, context.options.url_env)
        self._key = _key(variable, context.secret(variable))

    async def send(self, alert: Alert) -> None:
        data = alert.model_dump(mode="json")
        body = json.dumps({"type": data.pop("event"), "timestamp": data.pop("at"), "data": data}).encode()
        await post(self._url, body, signed(self._key, alert.id, int(time.time()), body))


def signed(key: bytes, id: str, timestamp: int, body: bytes) -> dict[str, str]:
    signature = base64.b64encode(hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")).decode()
    return {"webhook-id": id, "webhook-timestamp": str(timestamp), "webhook-signature": f"v1,{signature}"}


def _key(variable: str, secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < _KEY_BYTES:
        raise ConfigError(
            f"{variable} must be whsec_ and then at least {_KEY_BYTES} bytes in base64. "
            "Make one with `echo whsec_$(openssl rand -base64 32)`."
        )
    return key
