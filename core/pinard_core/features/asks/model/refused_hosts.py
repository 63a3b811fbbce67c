"""The button that allows the hosts which a sandbox refused."""

from pinard_core.config.sandbox import refused_in
from pinard_core.model.asks import Ask, Details, Words
from pinard_core.model.cards import Part
from pinard_core.model.text import plural

# A form of Try again, for a set-up that the sandbox kept from some hosts.
ALLOW_HOSTS = "retry-allowing"


class RefusedHosts(Details):
    hosts: Words = ()


def offering_hosts(ask: Ask, output: str) -> Ask:
    """The ask with a button that allows the hosts which that output says were refused, if any."""
    if not (hosts := refused_in(output)):
        return ask
    return ask.with_details(RefusedHosts(hosts=tuple(hosts))).but(
        parts=(Part(label="The sandbox refused", style="code", text="\n".join(hosts)), *ask.parts),
        variants={ALLOW_HOSTS: f"Allow {plural(len(hosts), 'host')} in the project, and try again"},
    )
