"""The table of routes, and what all of them share: parameters, filters and pages."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import unquote

from aiohttp import web

from tests.standins.gitlab.records import Refusal

ROUTES = []
PAGED = "page per_page"
DATED = f"{PAGED} updated_after updated_before created_after created_before order_by sort"


class Violation(Refusal):
    """The client asked for something that GitLab would refuse or silently ignore."""

    def __init__(self, message, status=400):
        super().__init__(status, message, key="error")


def route(line, accepts=""):
    """`~` stands for /projects/:project. A parameter ending in ! is required."""
    method, path = line.replace("~", "/projects/:project").split()
    pattern = re.compile(re.sub(r":(\w+)", r"(?P<\1>[^/]+)", path))

    def register(handler):
        ROUTES.append((method, pattern, accepts.split(), handler))
        return handler

    return register


def dispatch(gitlab, request, path, params):
    for method, pattern, accepts, handler in ROUTES:
        if method == request.method and (match := pattern.fullmatch(path)):
            if unknown := set(params) - {name.rstrip("!") for name in accepts}:
                raise Violation(f"unknown parameters: {sorted(unknown)}")
            if missing := [name[:-1] for name in accepts if name[-1] == "!" and not params.get(name[:-1])]:
                raise Violation(f"{missing[0]} is missing")
            parts = {name: unquote(part) for name, part in match.groupdict().items()}
            project = gitlab.find_project(parts.pop("project")) if "project" in parts else None
            if project:
                project.follow_pushes()
            return handler(Call(gitlab, project, request, params), **parts)
    raise Violation("404 Not Found", 404)


def found(thing, kind=""):
    if not thing:
        raise Refusal(404, f"404 {kind} Not Found" if kind else "404 Not found")
    return thing


@dataclass
class Call:
    gitlab: object
    project: object
    request: web.Request
    params: dict

    def flag(self, name):
        return str(self.params.get(name)).lower() in ("true", "1")

    def list(self, name):
        value = self.params.get(name, [])
        return [str(each) for each in (value if isinstance(value, list) else str(value).split(",")) if each]

    def choice(self, name, *values):
        """The first value is the default."""
        if (value := self.params.get(name, values[0])) not in values:
            raise Violation(f"{name} does not have a valid value")
        return value

    def time(self, name):
        try:
            time = datetime.fromisoformat(self.params[name])
        except ValueError:
            raise Violation(f"{name} is invalid") from None
        return time if time.tzinfo else time.replace(tzinfo=UTC)

    def select(self, records, equal, orders=("created_at", "updated_at")):
        """Filtered and sorted as asked. GitLab's bounds on times include the bound."""
        for name in set(equal.split()) & set(self.params):
            records = [record for record in records if getattr(record, name) == self.params[name]]
        for event in ("updated", "created"):
            if f"{event}_after" in self.params:
                records = [r for r in records if getattr(r, f"{event}_at") >= self.time(f"{event}_after")]
            if f"{event}_before" in self.params:
                records = [r for r in records if getattr(r, f"{event}_at") <= self.time(f"{event}_before")]
        order, descending = self.choice("order_by", *orders), self.choice("sort", "desc", "asc") == "desc"
        return sorted(records, key=lambda record: (getattr(record, order), record.id), reverse=descending)

    def page(self, records, shape):
        records = list(records)
        size, page = min(int(self.params.get("per_page", 20)), 100), int(self.params.get("page", 1))
        last = max(1, math.ceil(len(records) / size))
        links = {"prev": page - 1, "next": page + 1 if page < last else 0, "first": 1, "last": last}
        url = self.request.url
        headers = {
            "Link": ", ".join(
                f'<{url.update_query(page=number, per_page=size)}>; rel="{name}"'
                for name, number in links.items()
                if number
            ),
            "X-Page": page,
            "X-Per-Page": size,
            "X-Prev-Page": links["prev"] or "",
            "X-Next-Page": links["next"] or "",
            "X-Total": len(records),
            "X-Total-Pages": last,
        }
        body = [shape(record) for record in records[(page - 1) * size : page * size]]
        return web.json_response(body, headers={name: str(value) for name, value in headers.items()})

    def posted(self, name):
        """Markdown from the client, with what GitLab would act on recorded."""
        if (text := self.params.get(name)) is None:
            return None
        if len(text) > 1_000_000:
            raise Refusal(400, {name: ["is too long (maximum is 1000000 characters)"]})
        prose = re.sub(r"(?ms)^(`{3,})[^`\n]*\n.*?^\1`*$", "", text.replace("\r", ""))
        prose = re.sub(r"(`+)[^`\n]+\1", "code", prose)
        self.gitlab.quick_actions += re.findall(r"(?m)^/[a-zA-Z_]+(?= |$)", prose)
        self.gitlab.mentions += re.findall(r"(?<!\w)@\w[\w./-]*", prose)
        return text

    def title(self):
        if len(title := self.params.get("title", "")) > 255:
            raise Refusal(400, {"title": ["is too long (maximum is 255 characters)"]})
        self.gitlab.mentions += re.findall(r"(?<![\w`])@\w[\w./-]*", title)
        return title or None
