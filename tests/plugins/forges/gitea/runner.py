"""Takes a job from Gitea Actions over the runners' protocol, and reports the result that a test chooses."""

from datetime import UTC, datetime

from tests.plugins.forges.gitea.server import OWNER
from tests.support.site import eventually


def workflow(on):
    return f"name: CI\non: {on}\njobs:\n  test:\n    runs-on: scripted\n    steps:\n      - run: make test\n"


class Runner:
    def __init__(self, project):
        self._project = project
        self._headers = {}

    async def register(self):
        token = (await self._project.call(OWNER, "POST", "actions/runners/registration-token"))["token"]
        runner = (await self._call("Register", name="scripted", token=token, labels=["scripted"]))["runner"]
        self._headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        return self

    async def take(self):
        async def waiting():
            return (await self._call("FetchTask")).get("task")

        return await eventually(waiting, "a job is waiting")

    async def finish(self, task, result, log="ok"):
        now, lines = datetime.now(UTC).isoformat(), log.split("\n")
        rows = [{"time": now, "content": line} for line in lines]
        await self._call("UpdateLog", taskId=task["id"], index=0, rows=rows, noMore=True)
        state = {"id": task["id"], "result": f"RESULT_{result.upper()}", "stoppedAt": now}
        await self._call("UpdateTask", state=state)

    async def _call(self, method, **body):
        gitea = self._project.gitea
        url = f"{gitea.url}/api/actions/runner.v1.RunnerService/{method}"
        async with gitea.http.post(url, json=body, headers=self._headers) as answer:
            assert answer.ok, await answer.text()
            return await answer.json()
