"""Git's smart HTTP protocol, for whoever has the token as a password."""

import asyncio
import base64

from aiohttp import web


async def serve(gitlab, request):
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "basic" or base64.b64decode(credentials).decode().partition(":")[2] != gitlab.token:
        challenge = {"WWW-Authenticate": 'Basic realm="GitLab"'}
        return web.Response(status=401, text="HTTP Basic: Access denied.", headers=challenge)
    project = gitlab.find_project(request.match_info["project"])
    body = await request.read()
    env = project.repository.env | {
        "GIT_PROJECT_ROOT": str(gitlab.folder),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "REMOTE_USER": "token",
        "REQUEST_METHOD": request.method,
        "PATH_INFO": request.path,
        "QUERY_STRING": request.query_string,
        "CONTENT_TYPE": request.content_type,
        "CONTENT_LENGTH": str(len(body)),
    }
    pipe = asyncio.subprocess.PIPE
    backend = await asyncio.create_subprocess_exec("git", "http-backend", env=env, stdin=pipe, stdout=pipe)
    head, _, answer = (await backend.communicate(body))[0].partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    project.follow_pushes()
    return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=answer)
