"""What people do on Gitea, through its API, and through its pages where the API has no way."""

import base64
import secrets

import aiohttp

from tests.plugins.forges.gitea.server import OWNER, PASSWORD
from tests.support.site import eventually

BOT = "pinard"
ROLES = {"lead": "approver", "operator": "operator", "viewer": "viewer"}
# As docs/forges.md gives them.
SCOPES = ["write:repository", "write:issue", "read:user"]


def login(user):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()}


class Gitea:
    def __init__(self, url, http):
        self.url = url
        self.http = http

    async def call(self, user, method, path, /, **body):
        url = f"{self.url}/api/v1/{path}".rstrip("/")
        async with self.http.request(method, url, json=body or None, headers=login(user)) as answer:
            assert answer.ok, f"{method} {path}: {answer.status} {await answer.text()}"
            return await answer.json(content_type=None)

    async def add_users(self):
        known = {user["login"] for user in await self.call(OWNER, "GET", "admin/users")}
        for name in {BOT, *ROLES} - known:
            fields = {"username": name, "email": f"{name}@example.invalid", "password": PASSWORD}
            await self.call(OWNER, "POST", "admin/users", **fields, must_change_password=False)

    async def token(self, scopes=SCOPES, user=BOT):
        made = await self.call(user, "POST", f"users/{user}/tokens", name=secrets.token_hex(4), scopes=scopes)
        return made["sha1"]

    async def project(self, **settings):
        name = f"api-{secrets.token_hex(3)}"
        await self.call(
            OWNER, "POST", "user/repos", name=name, private=True, default_branch="main", **settings
        )
        project = Project(self, f"{OWNER}/{name}")
        for user in (BOT, *ROLES):
            await project.call(OWNER, "PUT", f"collaborators/{user}", permission="write")
        return project


class Project:
    def __init__(self, gitea, path):
        self.gitea = gitea
        self.path = path
        self.url = f"{gitea.url}/{path}"

    async def call(self, user, method, path, /, **body):
        return await self.gitea.call(user, method, f"repos/{self.path}/{path}", **body)

    async def get(self, path):
        return await self.call(OWNER, "GET", path)

    async def tip(self, branch):
        return (await self.get(f"branches/{branch}"))["commit"]["id"]

    async def read(self, ref, path):
        names = [entry["path"] for entry in (await self.get(f"git/trees/{ref}?recursive=true"))["tree"]]
        if path not in names:
            return None
        return base64.b64decode((await self.get(f"contents/{path}?ref={ref}"))["content"]).decode()

    async def commit(self, branch, path, text, start=None):
        """With `start`, the branch is a new one."""
        base = start or branch
        file = {"operation": "create", "path": path, "content": base64.b64encode(text.encode()).decode()}
        if await self.read(await self.tip(base), path) is not None:
            file |= {"operation": "update", "sha": (await self.get(f"contents/{path}?ref={base}"))["sha"]}
        made = await self.call("lead", "POST", "contents", branch=base, new_branch=branch, files=[file])
        return made["commit"]["sha"]

    async def propose(self, branch="fix", path="a.txt", text="one\ntwo\n"):
        await self.commit(branch, path, text, start="main")
        return await self.call("lead", "POST", "pulls", head=branch, base="main", title="Fix it")

    async def merge(self, number):
        async def merged():
            headers = login("lead")
            url = f"{self.gitea.url}/api/v1/repos/{self.path}/pulls/{number}/merge"
            async with self.gitea.http.post(url, json={"Do": "merge"}, headers=headers) as answer:
                assert answer.ok or "try again later" in await answer.text()
                return answer.ok

        await eventually(merged)

    async def log(self, branch):
        return [one["commit"]["message"] for one in await self.get(f"commits?sha={branch}&stat=false")]

    async def protect(self, **rule):
        await self.call(OWNER, "POST", "branch_protections", rule_name="main", **rule)

    async def allow_only(self, style):
        """The default style stays "merge", as it does when someone only unticks the others."""
        styles = ["merge_commits", "squash_merge", "rebase", "rebase_explicit", "fast_forward_only_merge"]
        allowed = {f"allow_{one}": False for one in styles} | {style: True}
        await self.call(OWNER, "PATCH", "", has_pull_requests=True, **allowed)

    async def issue(self, author, title, body="", assigner=None):
        number = (await self.call(author, "POST", "issues", title=title, body=body))["number"]
        if assigner:
            await self.call(assigner, "PATCH", f"issues/{number}", assignees=[BOT])
        return number

    async def status(self, commit, state, context="ci", **fields):
        return await self.call(OWNER, "POST", f"statuses/{commit}", state=state, context=context, **fields)

    async def comment(self, user, number, body):
        return await self.call(user, "POST", f"issues/{number}/comments", body=body)

    async def review(self, user, number, event="COMMENT", body="", lines=()):
        comments = [{"path": path, "new_position": line, "body": text} for path, line, text in lines]
        return await self.call(
            user, "POST", f"pulls/{number}/reviews", event=event, body=body, comments=comments
        )

    async def resolve(self, user, comment, action="Resolve"):
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:

            async def submit(url, **form):
                form |= {cookie.key: cookie.value for cookie in browser.cookie_jar if cookie.key == "_csrf"}
                async with browser.post(url, data=form) as answer:
                    assert answer.ok, await answer.text()

            await submit(f"{self.gitea.url}/user/login", user_name=user, password=PASSWORD)
            form = {"origin": "timeline", "action": action, "comment_id": comment}
            await submit(f"{self.url}/issues/resolve_conversation", **form)
