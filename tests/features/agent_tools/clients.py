import contextlib

from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.standins import puppet


def server_in(log):
    """The MCP server that the puppet was told of."""
    (server,) = puppet.entries(log, "session/new")[0]["params"]["mcpServers"]
    env = {variable["name"]: variable["value"] for variable in server["env"]}
    return StdioServerParameters(command=server["command"], args=server["args"], env=env)


@contextlib.asynccontextmanager
async def client_of(log):
    async with stdio_client(server_in(log)) as streams, ClientSession(*streams) as client:
        await client.initialize()
        yield client
