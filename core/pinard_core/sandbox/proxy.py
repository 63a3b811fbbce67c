"""A sandbox's only way out: an HTTP proxy that lets through what is listed, or what a person allows."""

import asyncio
import base64
import contextlib
import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from urllib.parse import SplitResult, unquote, urlsplit

import h11
import psutil

from pinard_core.config import sandbox
from pinard_core.config.sandbox import Target
from pinard_core.model.limits import KB

# Given a host that is not listed: "" to let it through, or why not. It may wait for a person.
Referee = Callable[[Target], Awaitable[str]]
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

MOST_CONNECTIONS = 256
_SECONDS = 60
_CHUNK = 256 * KB
_NOT_PASSED_ON = (b"host", b"connection", b"proxy-connection", b"proxy-authorization", b"keep-alive")


class _Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        # Most clients show the status line, and nothing of the body.
        line = " ".join(reason.split()).encode("ascii", "replace")
        head = b"HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close"
        self.response = head % (status, line, len(line) + 1) + b"\r\n\r\n" + line + b"\n"


async def unlisted(target: Target) -> str:
    return f"Pinard's sandbox refused {target}, which is not under `network` in vignes.yaml."


class Proxy:
    """The proxy of one sandbox. `env` names the user's own proxy, if there is one."""

    def __init__(self, hosts: Sequence[str], env: Mapping[str, str], referee: Referee = unlisted) -> None:
        self._hosts = hosts
        self._named = [entry for entry in hosts if entry != sandbox.OPEN]
        self._env = env
        self._referee = referee
        self._room = asyncio.Semaphore(MOST_CONNECTIONS)
        # If set, the `Proxy-Authorization` that a client must send.
        self.credential = ""
        self.reached: set[str] = set()
        self.refused: set[str] = set()

    async def serve(self, listener: socket.socket, forward: Target | None = None) -> None:
        """Until cancelled. With `forward`, connections are no proxy's, and go straight there."""
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        async with asyncio.TaskGroup() as connections:
            while True:
                try:
                    client, _ = await loop.sock_accept(listener)
                except OSError:
                    # A client that gave up, or no descriptor to spare.
                    await asyncio.sleep(0.1)
                    continue
                await self._room.acquire()
                connections.create_task(self._attend(client, forward))

    async def _attend(self, client: socket.socket, forward: Target | None) -> None:
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError, h11.ProtocolError):
            stack.callback(self._room.release)
            near = await asyncio.open_connection(sock=client)
            stack.callback(near[1].close)
            if forward:
                far = await asyncio.open_connection(*forward)
                stack.callback(far[1].close)
                self.reached.add(str(forward))
                await _join(near, far)
                return
            try:
                await self._carry(near, stack)
            except _Refusal as refusal:
                near[1].write(refusal.response)

    async def _carry(self, near: Streams, stack: contextlib.ExitStack) -> None:
        parser = h11.Connection(h11.SERVER)
        request, target, url = await self._request(parser, near[0])
        await self._admit(target)
        try:
            upstream = self._upstream(target, "http" if url else "https")
            async with asyncio.timeout(_SECONDS):
                far = await (_dial_proxy(upstream) if upstream else self._dial(target))
        except OSError as error:
            through = " through the user's proxy" if upstream else ""
            raise _Refusal(502, f"Could not reach {target}{through}: {error or 'no answer'}") from None
        except ValueError:
            # Its own words could quote the password of the user's proxy.
            raise _Refusal(502, f"The address of {target}, or of the user's proxy, is not valid.") from None
        stack.callback(far[1].close)
        self.reached.add(str(target))
        headers = [(b"Host", url.netloc.encode() if url else target.authority.encode()), *_sign_in(upstream)]
        if url:
            path = f"{url.path or '/'}{'?' if url.query else ''}{url.query}"
            headers += [pair for pair in request.headers.raw_items() if pair[0].lower() not in _NOT_PASSED_ON]
            onward = h11.Request(
                method=request.method,
                target=f"http://{url.netloc}{path}" if upstream else path,
                headers=[*headers, (b"Connection", b"close")],
            )
            await _exchange(onward, parser, near, far)
            return
        if upstream:
            # Its answer goes to the client as it is.
            onward = h11.Request(method="CONNECT", target=target.authority, headers=headers)
            far[1].write(h11.Connection(h11.CLIENT).send(onward))
            answer = await _head(far[0])
            near[1].write(answer)
            if answer.split()[1:2] != [b"200"]:
                return
        else:
            near[1].write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        far[1].write(parser.trailing_data[0])
        await _join(near, far)

    async def _request(
        self, parser: h11.Connection, reader: asyncio.StreamReader
    ) -> tuple[h11.Request, Target, SplitResult | None]:
        """The URL is None for a tunnel."""
        try:
            async with asyncio.timeout(_SECONDS):
                request = await _next_event(parser, reader)
            if not isinstance(request, h11.Request):
                raise ConnectionResetError
            url = None if request.method == b"CONNECT" else urlsplit(request.target.decode())
            target = Target.read(url.netloc, 80) if url else Target.read(request.target.decode(), 443)
            if "*" in target.host or (url and url.scheme != "http"):
                raise ValueError(request.target)
        except (ValueError, h11.ProtocolError):
            raise _Refusal(400, "This is Pinard's proxy. It takes CONNECT, and whole http:// URLs.") from None
        if self.credential and (b"proxy-authorization", self.credential.encode()) not in request.headers:
            raise _Refusal(407, "This proxy is another session's.")
        return request, target, url

    async def _admit(self, target: Target) -> None:
        listed = sandbox.covers(self._named if _is_own(target.host) else self._hosts, target)
        if not listed and (reason := await self._referee(target)):
            self.refused.add(str(target))
            raise _Refusal(403, reason)

    async def _dial(self, target: Target) -> Streams:
        """Connect. The name is looked up once, so that the address which is judged is the one used."""
        found = await asyncio.get_running_loop().getaddrinfo(*target, type=socket.SOCK_STREAM)
        addresses = [str(each[4][0]) for each in found]
        meant = _is_own(target.host) or sandbox.names(self._hosts, target)
        only_open = sandbox.OPEN in self._hosts and not sandbox.covers(self._named, target)
        if not meant and any(map(_is_own if only_open else sandbox.is_local, addresses)):
            self.refused.add(str(target))
            raise _Refusal(403, f"{target} leads to this machine, so `network` must name it exactly.")
        # IPv4 first: an IPv6 route that is broken often hangs.
        *others, last = sorted(addresses, key=lambda address: ":" in address)
        for address in others:
            with contextlib.suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(address, target.port), _SECONDS / 6)
        return await asyncio.open_connection(last, target.port)

    def _upstream(self, target: Target, scheme: str) -> SplitResult | None:
        def setting(name: str) -> str:
            return self._env.get(f"{name}_proxy") or self._env.get(f"{name.upper()}_PROXY", "")

        if not (url := setting(scheme) or setting("all")) or sandbox.is_loopback(target.host):
            return None
        # It takes 20 ms to import.
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

        if proxy_bypass_environment(target.authority, {"no": setting("no")}):
            return None
        return urlsplit(url if "://" in url else f"http://{url}")


def _is_own(host: str) -> bool:
    """Whether it is an address of this machine, on any of its networks."""
    own = (each.address.partition("%")[0] for found in psutil.net_if_addrs().values() for each in found)
    return sandbox.is_local(host) or host.removeprefix("::ffff:") in own


async def _dial_proxy(url: SplitResult) -> Streams:
    if url.scheme not in ("http", "https"):
        raise OSError(f"it is {url.scheme}://, and Pinard speaks only to http:// and https:// proxies")
    secure = url.scheme == "https"
    return await asyncio.open_connection(url.hostname, url.port or (443 if secure else 80), ssl=secure)


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def _sign_in(proxy: SplitResult | None) -> list[tuple[bytes, bytes]]:
    if not (proxy and proxy.username):
        return []
    return [(b"Proxy-Authorization", basic(unquote(proxy.username), unquote(proxy.password or "")).encode())]


async def _head(reader: asyncio.StreamReader) -> bytes:
    try:
        return await reader.readuntil(b"\r\n\r\n")
    except (EOFError, asyncio.LimitOverrunError):
        raise _Refusal(502, "The user's proxy hung up.") from None


async def _next_event(parser: h11.Connection, reader: asyncio.StreamReader) -> object:
    while (event := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(await reader.read(_CHUNK))
    return event


async def _exchange(request: h11.Request, parser: h11.Connection, near: Streams, far: Streams) -> None:
    """Pass on one request and its answer, and no more: the next could name another host."""

    async def send() -> None:
        onward, event = h11.Connection(h11.CLIENT), object()
        far[1].write(onward.send(request))
        with contextlib.suppress(OSError, h11.ProtocolError):
            while not isinstance(event, h11.EndOfMessage):
                event = await _next_event(parser, near[0])
                assert isinstance(event, h11.Data | h11.EndOfMessage)
                far[1].write(onward.send(event))
                await far[1].drain()
            return
        far[1].close()

    sending = asyncio.create_task(send())
    try:
        await _pour(far[0], near[1])
    finally:
        sending.cancel()


async def _join(near: Streams, far: Streams) -> None:
    await asyncio.gather(_pour(near[0], far[1]), _pour(far[0], near[1]))


async def _pour(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        while data := await reader.read(_CHUNK):
            writer.write(data)
            await writer.drain()
        if writer.can_write_eof():
            writer.write_eof()
            return
    writer.close()
