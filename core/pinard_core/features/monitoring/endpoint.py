"""`/metrics` and `/health`."""

import contextlib
from collections.abc import AsyncIterator

from aiohttp import web
from prometheus_client import generate_latest

from pinard_core.daemon.context import Daemon
from pinard_core.features.monitoring.checkup import examine
from pinard_core.features.monitoring.metrics import Metrics
from pinard_core.system import http_server

_EXPOSITION = "text/plain; version=0.0.4; charset=utf-8"


@contextlib.asynccontextmanager
async def listening(daemon: Daemon, bind: str, port: int) -> AsyncIterator[None]:
    metrics = Metrics(daemon)

    async def answer(request: web.BaseRequest) -> web.Response:
        path = request.path.rstrip("/")
        if request.method not in ("GET", "HEAD") or path not in ("/health", "/metrics"):
            return web.Response(status=404, text="GET /health or /metrics.\n")
        checkup = await examine(daemon)
        if path == "/health":
            return web.json_response(checkup.report, status=503 if checkup.failures else 200)
        metrics.measure(checkup)
        return web.Response(body=generate_latest(metrics.registry), headers={"Content-Type": _EXPOSITION})

    advice = "Free it, or change `monitoring` in vignes.yaml."
    async with http_server.opened("Monitoring", bind, port, answer, advice):
        daemon.on_served.append(metrics.count)
        try:
            yield
        finally:
            daemon.on_served.remove(metrics.count)
