"""A key-value bucket of records."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple, TypeVar

import nats.js.errors
from nats.js.api import DiscardPolicy, RawStreamMsg, StreamConfig

from pinard_core.bus.connection import Connection
from pinard_core.model.record import Record

R = TypeVar("R", bound=Record)

# The server has two ways to say that a message is gone, and the second's code also covers other failures.
_NO_SUCH_SEQUENCE, _NO_SUCH_MESSAGE = 10043, "no message found"


class Entry(NamedTuple):
    key: str
    value: bytes
    revision: int


class Bucket:
    """Keys are tokens with dots between. It reads the bucket's stream, as the library's watch is slow to
    notice a restart."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self._jetstream = connection.jetstream
        self._stream = f"KV_{name}"
        self._prefix = f"$KV.{name}."

    @property
    def stream(self) -> StreamConfig:
        """A standard bucket's, except that messages may be deleted."""
        return StreamConfig(
            name=self._stream,
            subjects=[self._prefix + ">"],
            max_msgs_per_subject=1,
            discard=DiscardPolicy.NEW,
            allow_rollup_hdrs=True,
        )

    async def put(self, key: str, record: Record) -> None:
        await self._connection.store(self._prefix + key, record.encode())

    async def get(self, key: str, kind: type[R]) -> R | None:
        found = await self._last(key)
        return kind.model_validate_json(found.data) if found and found.data else None

    async def remove(self, key: str) -> None:
        """Delete the key. It leaves no tombstone, so readers that follow the bucket are not told."""
        # Not a purge, which on server 2.9 makes those readers skip other keys.
        if (found := await self._last(key)) and found.seq:
            await self.remove_revision(found.seq)

    async def remove_revision(self, revision: int) -> None:
        """Delete one value. A newer value of its key stays."""

        async def delete() -> None:
            try:
                await self._jetstream.delete_msg(self._stream, revision)
            except nats.js.errors.APIError as error:
                if error.err_code != _NO_SUCH_SEQUENCE and error.description != _NO_SUCH_MESSAGE:
                    raise

        await self._connection.call(delete)

    async def _last(self, key: str) -> RawStreamMsg | None:
        subject = self._prefix + key
        try:
            return await self._connection.call(lambda: self._jetstream.get_last_msg(self._stream, subject))
        except nats.js.errors.NotFoundError:
            return None

    async def keys(self, pattern: str) -> list[str]:
        subject = self._prefix + pattern
        info = await self._connection.call(lambda: self._jetstream.stream_info(self._stream, subject))
        return [subject.removeprefix(self._prefix) for subject in info.state.subjects or ()]

    async def revision(self) -> int:
        return await self._connection.last_sequence(self._stream)

    async def entries(
        self, pattern: str, after: int = 0, *, follow: bool = False, hidden_too: bool = False
    ) -> AsyncGenerator[Entry, None]:
        """The entries past a revision. One that is hidden from a laptop has an empty value."""
        reader = self._connection.read(self._stream, self._prefix + pattern, after, follow=follow)
        async with aclosing(reader) as messages:
            async for message in messages:
                if message.data or hidden_too:
                    key = message.subject.removeprefix(self._prefix)
                    yield Entry(key, message.data, message.metadata.sequence.stream)

    async def records(self, pattern: str, kind: type[R]) -> list[R]:
        # A key that is overwritten meanwhile comes again.
        newest = {entry.key: entry.value async for entry in self.entries(pattern)}
        return [kind.model_validate_json(value) for value in newest.values()]
