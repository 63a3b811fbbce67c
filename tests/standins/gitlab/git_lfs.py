"""Git LFS's batch API and basic transfers, for whoever has the token as a password."""

import base64
import hashlib

from aiohttp import web

MEDIA_TYPE = "application/vnd.git-lfs+json"


async def serve(gitlab, request):
    login = request.headers.get("Authorization", "")
    if base64.b64decode(login.partition(" ")[2]).decode().partition(":")[2] != gitlab.token:
        return _answer({"message": "Credentials needed"}, 401)
    project, rest = gitlab.find_project(request.match_info["project"]), request.match_info["rest"]
    if not project.lfs_enabled:
        return _answer({"message": "LFS is not enabled for this project."}, 403)
    if rest == "objects/batch":
        wanted = await request.json()
        objects = [_entry(project, wanted["operation"], one, login) for one in wanted["objects"]]
        return _answer({"transfer": "basic", "objects": objects})
    id = rest.removeprefix("objects/")
    if request.method == "GET" and id in project.lfs_objects:
        return web.Response(body=project.lfs_objects[id])
    if request.method == "PUT" and hashlib.sha256(body := await request.read()).hexdigest() == id:
        project.lfs_objects[id] = body
        return web.Response()
    return _answer({"message": "Not found"}, 404)


def _entry(project, operation, one, login):
    known = one["oid"] in project.lfs_objects
    if operation == "download" and not known:
        return one | {"error": {"code": 404, "message": "Object does not exist"}}
    action = {"href": f"{project.http_url}/info/lfs/objects/{one['oid']}", "header": {"Authorization": login}}
    return one if operation == "upload" and known else one | {"actions": {operation: action}}


def _answer(body, status=200):
    return web.json_response(body, status=status, content_type=MEDIA_TYPE)
