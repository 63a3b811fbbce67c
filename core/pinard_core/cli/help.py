"""`pinard help`."""

import click

from pinard_core.cli.options import json_option
from pinard_core.cli.output import say, say_json
from pinard_core.cli.verbs import Verbs


@click.command()
@click.argument("verb", required=False)
@json_option
@click.pass_context
def help(context: click.Context, verb: str | None, as_json: bool) -> None:
    """List the verbs, or show how to use VERB."""
    root = context.find_root()
    verbs = root.command
    assert isinstance(verbs, Verbs)

    def context_of(name: str) -> click.Context:
        command = verbs.get_command(root, name)
        return click.Context(command, root, command.name)

    def described(name: str) -> dict[str, str]:
        inner = context_of(name)
        usage = " ".join([inner.command_path, *inner.command.collect_usage_pieces(inner)])
        return {"verb": name, "usage": usage, "summary": verbs.summary(root, name)}

    if as_json:
        say_json([described(name) for name in ([verb.lower()] if verb else verbs.list_commands(root))])
    else:
        say((context_of(verb) if verb else root).get_help())
