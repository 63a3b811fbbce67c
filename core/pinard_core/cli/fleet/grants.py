"""`pinard grants`."""

import textwrap

from pinard_core.cli.call import Call
from pinard_core.client.identity import carry_out
from pinard_core.client.output import say
from pinard_core.features.grants import views as grant_words
from pinard_core.features.grants.model import Grant
from pinard_core.system.local_user import new_id, speaker


async def grants(call: Call) -> None:
    if text := call.request.text:
        say((await carry_out(call.vignoble, grant_words.parse_change(text, new_id(), speaker()))).text)
        return
    found, hidden = await call.records(Grant), {"format", "key", "common_key", "outcome"}
    call.show(
        [grant.model_dump(mode="json", exclude=hidden) for grant in found],
        "\n\n".join(map(_shown, found)) or "Nothing is always allowed.",
    )


def _shown(grant: Grant) -> str:
    # The bar keeps an agent's text from passing as another grant.
    what = textwrap.indent(grant_words.what(grant), "  │ ", lambda _: True)
    return f"{grant_words.line(grant)}\n{what}"
