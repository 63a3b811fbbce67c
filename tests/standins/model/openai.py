"""What OpenAI's two formats share."""

from aiohttp import web


def api_key(request):
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def refusal(status, message):
    code = "invalid_api_key" if status == 401 else None
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return web.json_response({"error": error}, status=status)


def role(raw):
    return "system" if raw["role"] == "developer" else raw["role"]


def text(content):
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or () if "text" in block)
