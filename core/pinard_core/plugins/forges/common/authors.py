"""The author under which a forge credits one of its accounts."""

import re
from urllib.parse import urlsplit

from pinard_core.model.forge import Author
from pinard_core.plugins.forges.common.answer import Account


class Profile(Account):
    name: str = ""
    # Only Gitea gives these. Its address is the no-reply one, unless the person has made theirs public.
    full_name: str = ""
    email: str = ""
    is_admin: bool = False

    def author(self, email: str) -> Author:
        # People choose their own names, and git refuses one of mere punctuation.
        name = " ".join(re.sub(r"[<>\x00-\x1f]", " ", self.name or self.full_name).split())
        return Author(name=name if re.search(r"\w", name) else self.login, email=email)


def no_reply_domain(url: str) -> str:
    return f"users.noreply.{urlsplit(url).hostname}"


def matches(pattern: str, email: str) -> bool:
    """Whether a push rule's regular expression is found in the address. Not if Python cannot read it."""
    try:
        return bool(re.search(pattern.replace(r"\z", r"\Z"), email, re.IGNORECASE))
    except re.error:
        return False
