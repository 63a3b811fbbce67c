"""Webhooks as each service sends them."""

import hashlib
import hmac
import json
import socket

import aiohttp

SECRET = "a long shared secret"
ENV = {f"PINARD_{name}_WEBHOOK_SECRET": SECRET for name in ("GITLAB", "GITHUB", "GITEA", "LINEAR")}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def payload(service, project):
    shapes = {
        "gitlab": {"object_kind": "note", "project": {"path_with_namespace": project}},
        "linear": {"type": "Comment", "data": {"issue": {"team": {"key": project}}}},
    }
    return json.dumps(shapes.get(service, {"repository": {"full_name": project}})).encode()


def proof(service, body, secret=SECRET):
    digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return {
        "gitlab": {"X-Gitlab-Token": secret},
        "github": {"X-Hub-Signature-256": f"sha256={digest}"},
        "gitea": {"X-Gitea-Signature": digest},
        "linear": {"Linear-Signature": digest},
    }[service]


async def post(port, service, body, headers):
    headers = {"Content-Type": "application/json"} | headers
    async with aiohttp.request(
        "POST", f"http://127.0.0.1:{port}/{service}", data=body, headers=headers
    ) as got:
        return got.status, await got.text()


async def hook(port, service="gitlab", project="acme/api", secret=SECRET):
    body = payload(service, project)
    return await post(port, service, body, proof(service, body, secret))
