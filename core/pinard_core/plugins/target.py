"""One configured notifier: its plugin, its secrets, and one attempt to tell it something."""

import asyncio
import re
from collections.abc import Callable, Mapping

from pinard_core.config.plugins import NotifierSettings, Plugins
from pinard_core.config.section import Section
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, PinardError, Unavailable
from pinard_core.model.notifications import TEXT_CHARACTERS, TITLE_CHARACTERS, Alert
from pinard_core.model.text import Redactor, clip, printable, secrets_in
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.notifier import Notifier, NotifierContext

ATTEMPT_SECONDS = 20
_URL_CHARACTERS = 300


class Target:
    def __init__(
        self,
        name: str,
        settings: NotifierSettings,
        env: Callable[[], Mapping[str, str]],
        plugins: Plugins = registry.NONE,
        vignoble: Vignoble | None = None,
    ) -> None:
        """`env` is asked at each attempt, so that a secret is added or replaced with no restart."""
        self.name = name
        self.settings = settings
        self._plugins = plugins
        self._vignoble = vignoble
        self._read_env = env
        self._env: Mapping[str, str] = {}
        self._notifier: Notifier | None = None

    def prepare(self) -> Notifier:
        """Build the notifier. Raises ConfigError if a variable is missing or wrong."""
        if (env := self._read_env()) != self._env or not self._notifier:
            self._env, self._notifier = env, None
            name = self.settings.plugin or self.name
            plugin = registry.load("notifier", name, self._plugins)
            options: Section = self.settings
            # An outside plugin reads its own, on its own thread.
            if name in registry.names("notifier"):
                options = plugin.options.model_validate(self.settings.model_extra)
            self._notifier = plugin(NotifierContext(options, env, self._vignoble))
        return self._notifier

    async def send(self, alert: Alert) -> None:
        """Try once to deliver the alert. Errors are as a plugin's, and fit to be shown."""
        try:
            notifier = self.prepare()
            async with asyncio.timeout(ATTEMPT_SECONDS):
                await notifier.send(_presentable(alert, Redactor(secrets_in(self._env))))
        except TimeoutError:
            raise Unavailable(f"It did not answer in {ATTEMPT_SECONDS} s.") from None
        except ConfigError:
            raise
        except PinardError as error:
            error.args = (self._harmless(str(error)),)
            raise error from None
        except Exception as error:  # noqa: BLE001 (one plugin's bug must not stop the others)
            raise PinardError(self._harmless(f"Its plugin failed: {error!r}")) from None

    def _harmless(self, text: str) -> str:
        # A server's complaint may quote just the path of a secret address.
        secrets = secrets_in(self._env)
        pieces = (piece for secret in secrets for piece in re.split(r"[\s/?&=@:,]", secret))
        return clip(" ".join(Redactor([*secrets, *pieces])(printable(text)).split()), 300)


def _presentable(alert: Alert, redact: Redactor) -> Alert:
    """Secrets go before the cut, which could leave half of one."""
    url = redact(printable(alert.url))
    return alert.but(
        title=clip(" ".join(redact(printable(alert.title)).split()), TITLE_CHARACTERS),
        text=clip(redact(printable(alert.text)).strip(), TEXT_CHARACTERS),
        url=url if re.fullmatch(rf"https?://[^\s<>]{{1,{_URL_CHARACTERS}}}", url) else "",
    )
