"""Server-sent events."""

import json


def data(value):
    return f"data: {json.dumps(value)}\n\n".encode()


def event(kind, **fields):
    return f"event: {kind}\n".encode() + data({"type": kind, **fields})
