"""Discord's documented limits on what a bot sends. Each check raises `Malformed`, naming the place."""

import re

from .records import COMPONENTS_V2, Malformed, Refused, embed_texts, nodes

FILE_BYTES = 10 * 2**20
ROW, BUTTON, SELECT, INPUT, SECTION, TEXT_DISPLAY, SEPARATOR, CONTAINER, LABEL = 1, 2, 3, 4, 9, 10, 14, 17, 18
_LINK_STYLE = 5


def require(condition, why):
    if not condition:
        raise Malformed(why)


def length(value, name, most, least=0):
    size = len(value or "")
    require(least <= size <= most, f"{name} must have a length of {least} to {most}, not {size}")


def check_message(message):
    length(message.content, "content", 2000)
    length(message.embeds, "embeds", 10)
    length(message.files, "files", 10)
    for embed in message.embeds:
        _check_embed(embed)
    length("".join(text for embed in message.embeds for text in embed_texts(embed)), "embed text", 6000)
    _check_components(message.components)
    if message.flags & COMPONENTS_V2:
        require(not message.content and not message.embeds, "components v2 go with no content or embeds")
        length("".join(message.markdown), "text in components", 4000)
        length([node for node in nodes(message.components) if "type" in node], "components", 40)
    else:
        length(message.components, "components", 5)
        require(all(row["type"] == ROW for row in message.components), "components must be in rows")
    if any(len(file.content) > FILE_BYTES for file in message.files):
        raise Refused(413, 40005, "Request entity too large")
    if not (message.content.strip() or message.embeds or message.components or message.files):
        raise Malformed("Cannot send an empty message", 50006)


def _check_embed(embed):
    require(embed_texts(embed), "an embed needs some text")
    length(embed.get("title"), "embed.title", 256)
    length(embed.get("description"), "embed.description", 4096)
    length(embed.get("footer", {}).get("text"), "embed.footer", 2048)
    length(embed.get("author", {}).get("name"), "embed.author", 256)
    length(embed.get("fields"), "embed.fields", 25)
    for entry in embed.get("fields", []):
        length(entry.get("name"), "field.name", 256)
        length(entry.get("value"), "field.value", 1024)
    require(re.match(r"https?://", embed.get("url") or "https://"), "embed.url is not a URL")


def _check_components(components):
    parts = [node for node in nodes(components) if "type" in node]
    ids = [part["custom_id"] for part in parts if "custom_id" in part]
    require(len(ids) == len(set(ids)), f"a custom_id is repeated in {ids}")
    for part in parts:
        kind = part["type"]
        if kind == BUTTON and part.get("style") == _LINK_STYLE:
            require(re.match(r"(https?|discord)://", part.get("url", "")), "a link button needs a URL")
            length(part["url"], "button.url", 512)
        elif kind in (BUTTON, SELECT, INPUT):
            length(part.get("custom_id"), "custom_id", 100, 1)
        if kind == ROW:
            length(part.get("components"), "a row", 5, 1)
        elif kind == BUTTON:
            length(part.get("label"), "button.label", 80, 1)
        elif kind == SELECT:
            length(part.get("options"), "select.options", 25, 1)
            for option in part["options"]:
                length(option.get("label"), "option.label", 100, 1)
                length(option.get("value"), "option.value", 100, 1)
        elif kind in (INPUT, LABEL):
            length(part.get("label"), "label", 45, int(kind == LABEL))
            length(part.get("placeholder") or part.get("description"), "placeholder or description", 100)
            require((part.get("max_length") or 1) <= 4000, "max_length is over 4000")
        elif kind == TEXT_DISPLAY:
            length(part.get("content"), "text", 4000, 1)
        else:
            require(
                kind in (SECTION, SEPARATOR, CONTAINER), f"component type {kind} is unknown to the stand-in"
            )


def check_form(form):
    length(form.get("custom_id"), "custom_id", 100, 1)
    length(form.get("title"), "title", 45, 1)
    length(form.get("components"), "components", 5, 1)
    _check_components(form["components"])


def check_choices(choices):
    length(choices, "choices", 25)
    for choice in choices:
        length(choice["name"], "choice.name", 100, 1)
        length(str(choice["value"]), "choice.value", 100)


def check_menu_command(command):
    length(command.get("name"), "name", 32, 1)
    require(not command.get("description") and not command.get("options"), "a menu command has only a name")


def check_command(command):
    """A command, or any of its options."""
    name, options = command.get("name", ""), command.get("options") or []
    require(re.fullmatch(r"[-\w]{1,32}", name) and name == name.lower(), f"{name!r} is not a valid name")
    length(command.get("description"), f"the description of {name}", 100, 1)
    length(options, f"the options of {name}", 25)
    require(len({option["name"] for option in options}) == len(options), f"{name} repeats an option")
    needed = [bool(option.get("required")) for option in options]
    require(needed == sorted(needed, reverse=True), f"the required options of {name} must come first")
    require(
        not (command.get("choices") and command.get("autocomplete")), f"{name} has choices and autocomplete"
    )
    check_choices(command.get("choices") or [])
    for option in options:
        check_command(option)


def pings(message, allowed):
    """Who is notified: user ids, `&` and a role's id, `everyone` and `here`."""
    text, parse = "\n".join(message.markdown), allowed.get("parse") or []
    found = set(re.findall(r"@(everyone|here)", text)) if "everyone" in parse else set()
    for kind, pattern in [("users", r"<@!?(\d+)>"), ("roles", r"<@(&\d+)>")]:
        listed = [str(id) for id in allowed.get(kind) or []]
        require(not (listed and kind in parse), f"allowed_mentions both parses and lists {kind}")
        length(listed, f"allowed_mentions.{kind}", 100)
        found |= {id for id in re.findall(pattern, text) if kind in parse or id.lstrip("&") in listed}
    return found
