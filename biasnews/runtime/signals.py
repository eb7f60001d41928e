"""Ctrl-C and SIGTERM, which both ask biasnews to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def on_stop(handler: Any) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, handler)


@contextmanager
def restoring_stop_handlers() -> Iterator[None]:
    handlers = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
