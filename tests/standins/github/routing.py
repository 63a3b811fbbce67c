"""The table of routes, which refuses whatever it does not list, and pages."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from tests.standins.gitlab.records import Refusal

ROUTES = []


class Violation(Refusal):
    """The client did something that GitHub does not document. It fails the test."""

    def __init__(self, message):
        super().__init__(400, message)


def found(thing):
    if not thing:
        raise Refusal(404, "Not Found")
    return thing


def invalid(why):
    refusal = Refusal(422, "Validation Failed")
    refusal.body["errors"] = [{"code": "custom", "message": why}]
    return refusal


@dataclass
class Call:
    project: object
    params: dict
    headers: dict = field(default_factory=dict)

    def item(self, number):
        return found(self.project.items.get(int(number)))

    def pull(self, number):
        found(self.item(number).branch)
        return self.item(number)

    def text(self, name):
        if len(text := self.params.get(name, "")) > 65_536:
            raise invalid(f"{name} is too long (maximum is 65536 characters)")
        return text

    def page(self, rows):
        size, number = min(int(self.params.get("per_page", 30)), 100), int(self.params.get("page", 1))
        if len(rows) > size * number:
            self.headers["Link"] = f'<https://behind-a-proxy.invalid/?page={number + 1}>; rel="next"'
        return rows[size * (number - 1) : size * number]


def route(line, takes="", status=200):
    """`line` is a method and a path under the repository. A name in `takes` that ends in ! is required."""
    method, _, path = line.partition(" ")
    pattern = re.sub(r"\{\w+\}", "([^/]+)", re.sub(r"\{\w+\+\}", "(.+)", path))

    def add(handler):
        ROUTES.append((method, pattern, takes.split(), status, handler))
        return handler

    return add


def dispatch(call, method, path):
    for verb, pattern, takes, status, handler in ROUTES:
        if verb == method and (match := re.fullmatch(pattern, path)):
            unknown = call.params.keys() - {name.rstrip("!") for name in takes}
            missing = {name[:-1] for name in takes if name.endswith("!")} - call.params.keys()
            if unknown or missing:
                raise Violation(f"unknown: {sorted(unknown)}, missing: {sorted(missing)}")
            return status, handler(call, *map(unquote, match.groups()))
    raise Violation("no such route")
