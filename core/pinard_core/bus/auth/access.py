"""Where a bus is, and how to get in."""

from urllib.parse import unquote, urlsplit

from pydantic import Field

from pinard_core.model.record import Record


class Access(Record):
    # One URL, or several with commas between. It may hold a user and password, or a token.
    url: str = Field(repr=False)
    jwt: str = Field(default="", repr=False)
    seed: str = Field(default="", repr=False)
    # A private CA's certificate, as PEM.
    ca: str = ""
    # Replies come under this prefix, so that a limited credential cannot read another's.
    reply_prefix: str = "_INBOX"
    # An enrolled machine publishes everything under this prefix, for the daemon to pass on.
    gate: str = ""
    # For a second connection, by the same key: see `remote_worker.py`.
    live_jwt: str = Field(default="", repr=False)

    @property
    def servers(self) -> list[str]:
        return [url.strip() for url in self.url.split(",")]

    @property
    def login(self) -> dict[str, str]:
        """The first URL's user and password, or token. The library would send them still percent-encoded."""
        parts = urlsplit("//" + self.servers[0].rpartition("://")[2])
        if parts.password is not None:
            return {"user": unquote(parts.username or ""), "password": unquote(parts.password)}
        return {"token": unquote(parts.username)} if parts.username else {}

    @property
    def over_websocket(self) -> bool:
        return self.servers[0].lower().startswith(("ws://", "wss://"))

    @property
    def where(self) -> str:
        """The address, fit to be shown."""
        scheme, _, rest = self.servers[0].rpartition("://")
        return f"{scheme or 'nats'}://{rest.rpartition('@')[2]}"
