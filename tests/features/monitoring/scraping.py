import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from tests.support.site import eventually


async def get(port, path):
    """The status and the text, or (0, "") if nothing listens."""
    try:
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
            return response.status, await response.text()
    except aiohttp.ClientConnectionError:
        return 0, ""


async def answers(port, path, status, saying=""):
    async def fitting():
        got, text = await get(port, path)
        return got == status and saying in text and (text or True)

    return await eventually(fitting, f"{path} gives {status}, saying {saying!r}")


async def figures(port):
    families = text_string_to_metric_families(await answers(port, "/metrics", 200))
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
