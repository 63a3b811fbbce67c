"""`pinard help`."""

import click

from pinard_core.cli.verbs import Verbs
from pinard_core.client.options import json_option
from pinard_core.client.output import say, say_json
from pinard_core.model.names import pick


@click.command()
@click.argument("verb", required=False)
@json_option
@click.pass_context
def help(context: click.Context, verb: str | None, as_json: bool) -> None:
    """List the verbs, or show how to use VERB. `all` gives each verb's meaning."""
    root = context.find_root()
    verbs = root.command
    assert isinstance(verbs, Verbs)
    names = verbs.list_commands(root)
    everything = verb is not None and verb.lower() == "all"
    if verb and not everything:
        names = [pick("verb", verb, names)]
    if as_json:
        say_json([{"verb": name, "summary": verbs.summary(root, name)} for name in names])
    elif everything:
        say(verbs.whole_help(root))
    elif verb:
        say(click.Context(verbs.get_command(root, verb), root, names[0]).get_help())
    else:
        say(root.get_help())
