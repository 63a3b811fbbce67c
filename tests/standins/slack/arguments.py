"""Reading a call's arguments, which are strings in a form or query and typed values in JSON."""

import json
import re

from .limits import check_blocks, check_metadata
from .records import Malformed, with_ids

POST_TEXT = 40_000


def structured(args, key):
    value = args.get(key)
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise Malformed("invalid_arguments", f"{key} is not JSON") from None


def flag(args, key):
    return args.get(key) in (True, "1", "true")


def number(args, key, default=0):
    value = str(args.get(key) or default)
    if not value.isdecimal():
        raise Malformed("invalid_arguments", f"{key} must be a whole number")
    return int(value)


def timestamp(args, key):
    value = args.get(key)
    if value and not (isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?", value)):
        raise Malformed("invalid_arguments", f"{key} must be a timestamp in a string, not {value!r}")
    return value or None


def content(args):
    """The `Message` fields that a post, an edit or a response gives."""
    text, blocks = args.get("text") or "", structured(args, "blocks") or []
    if not isinstance(text, str):
        raise Malformed("invalid_arguments", "text must be a string")
    if args.get("markdown_text"):
        if text or blocks:
            raise Malformed("markdown_text_conflict", "markdown_text goes with neither text nor blocks")
        blocks = [{"type": "markdown", "text": args["markdown_text"]}]
    check_blocks(blocks)
    if not text.strip() and not blocks:
        raise Malformed("no_text", "a message needs text or blocks")
    return {"raw_text": text[:POST_TEXT], "blocks": with_ids(blocks)}


def metadata(args):
    value = structured(args, "metadata")
    if value:
        check_metadata(value)
    return value or None
