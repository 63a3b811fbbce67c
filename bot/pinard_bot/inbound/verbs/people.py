"""`people`, `person …`, `bind` and `claim` in chat."""

import re
import unicodedata
from typing import cast, get_args

from pinard_bot.inbound.verbs.call import Call
from pinard_bot.model.grammar import PERSON_ACTIONS, bare
from pinard_bot.model.platform import Incoming
from pinard_core.client.request import Request
from pinard_core.config.schema import PLATFORMS
from pinard_core.features.people.model import Action, Bind, ChangePerson, Claim, describe
from pinard_core.model.cards import Card, Part
from pinard_core.model.chats import chats, is_direct
from pinard_core.model.errors import UsageError
from pinard_core.model.names import pick, slug
from pinard_core.model.roles import Directory, Role, Speaker
from pinard_core.model.text import clip, plural

_ADD = "person add NAME @MENTION ROLE"
_MOST_SHOWN = 50
_MOST_CHARACTERS = 500
_PIECE = re.compile(
    r"<@!?(?P<mention>\w+)(?:\|(?P<label>[^<>]*))?>|(?P<platform>[A-Za-z]+)[:=]\s*(?P<account>[^\s<]*)|[^\s<]+|<"
)
_CODE = re.compile(r"\W*((?:[^\W_][\s\-‐-―]*){11}[^\W_])\W*?(?:\s+(\S.*))?", re.DOTALL)


async def _list(call: Call) -> None:
    call.tell(people_card(call.context.view.directory))


async def _administer(call: Call) -> None:
    result = await call.context.bus.command(call.context.principal, command_of(call.request, call.incoming))
    # Whoever reads the answer may act on it at once, so our copy of the roles must be as new.
    await call.context.view.catch_up()
    call.say(result.text)


HANDLERS = {"people": _list, "person": _administer, "bind": _administer, "claim": _administer}


def command_of(request: Request, incoming: Incoming) -> ChangePerson | Bind | Claim:
    id, speaker, channel = incoming.id, incoming.speaker, incoming.origin.channel
    if is_direct(incoming.origin):
        channel = ""
    if request.verb == "person":
        return person_of(request, id, speaker)
    if request.verb == "bind":
        return Bind(id=id, speaker=speaker, channel=channel, vigne=request.target)
    code, name = code_and_name(request.text)
    return Claim(id=id, speaker=speaker, code=code, name=name, channel=channel)


def code_and_name(text: str) -> tuple[str, str]:
    """People retype a code with spaces for its dashes, so it is told from the name by its length."""
    text = text.strip()[:_MOST_CHARACTERS]
    found = _CODE.fullmatch(text)
    return (found[1], bare(found[2] or "").lstrip("@")) if found else (text, "")


def person_of(request: Request, id: str, speaker: Speaker) -> ChangePerson:
    word = PERSON_ACTIONS.get(request.option.lower(), request.option)
    action = cast(Action, pick("action", word, get_args(Action)))
    if len(request.text) > _MOST_CHARACTERS:
        raise UsageError(f"That is over {_MOST_CHARACTERS} characters. Type: {_ADD}")
    words, accounts, label = _pieces(request.text, speaker.surface)
    name, role = _name_and_role(action, words, bool(accounts), request.text)
    if action == "add" and name.startswith("@") and not accounts:
        raise UsageError(f"'{name}' came as plain text. Pick the person from the list that @ opens.")
    if action == "remove" and (role or len(accounts) + bool(name) > 1):
        raise UsageError(
            "That removes a whole person. To take one account away: person change NAME gitlab:none"
        )
    name = name.lstrip("@") or (_name_from(label) if action == "add" else "")
    return ChangePerson(id=id, speaker=speaker, action=action, name=name, new_role=role, accounts=accounts)


def people_card(directory: Directory) -> Card:
    ordered = sorted(directory.people.items(), key=lambda p: (-list(Role).index(p[1].role), p[0].lower()))
    lines = [describe(name, person) for name, person in ordered[:_MOST_SHOWN]]
    if len(ordered) > _MOST_SHOWN:
        lines.append(f"And {len(ordered) - _MOST_SHOWN} more, which vignes.yaml lists.")
    return Card(
        title=f"{len(ordered)} people" if len(ordered) != 1 else plural(1, "person"),
        parts=(Part(text="\n".join(lines) or "Nobody is listed yet."),),
        footer=f"An admin adds one with: {_ADD}",
    )


def _pieces(text: str, surface: str) -> tuple[list[str], dict[str, str], str]:
    """The plain words, the accounts, and the name that a mention showed."""
    words, accounts, label = [], {}, ""
    for piece in _PIECE.finditer(text):
        word = bare(piece[0])
        if piece["platform"]:
            platform, account = (
                pick("platform", piece["platform"], PLATFORMS),
                bare(piece["account"]).lstrip("@"),
            )
            if not account:
                raise UsageError(
                    f"An id must follow '{platform}:'. `{platform}:none` takes the account away."
                )
        elif surface in chats() and (piece["mention"] or re.fullmatch(chats()[surface].ids.user, word)):
            platform, account, label = surface, piece["mention"] or word, piece["label"] or ""
        else:
            words += [word] if word and (word.lower() not in ("as", "to") or not piece.start()) else []
            continue
        if platform in accounts:
            raise UsageError(f"That gives two {platform} accounts. Name one person at a time.")
        accounts[platform] = "" if account.lower() == "none" else account
    return words, accounts, label


def _name_and_role(action: Action, words: list[str], has_account: bool, text: str) -> tuple[str, Role | None]:
    """In either order. Someone may be named after a role, and then the name comes first."""
    roles = [role.value for role in Role]
    match words:
        case []:
            return "", None
        case [word] if action == "add":
            return ("", Role(word.lower())) if has_account and word.lower() in roles else (word, None)
        case [word] if bare(text).startswith(word):
            return word, None
        case [word]:
            return "", Role(pick("role", word, roles))
        case [role, name] if role.lower() in roles and name.lower() not in roles and action == "add":
            return name, Role(role.lower())
        case [name, role]:
            return name, Role(pick("role", role, roles))
    raise UsageError(f"I did not expect '{clip(' '.join(words), 60)}'. A name is one word. Type: {_ADD}")


def _name_from(label: str) -> str:
    plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().lower()
    return slug(plain) if any(map(str.isalnum, plain)) else ""
