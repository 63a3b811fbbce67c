"""Calls that may block for ever."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def on_own_thread(call: Callable[[], T]) -> asyncio.Future[T]:
    """Run the call on a new thread, so a stuck one neither fills the shared pool nor holds up an exit."""
    return asyncio.wrap_future(started(call))


def started(call: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(call())
        except Exception as error:  # noqa: BLE001 (whoever awaits it gets the error)
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future
