"""`pinard completion`."""

import click
from click.shell_completion import get_completion_class

_PROGRAMS = ("pinard", "aoc")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes `pinard` and `aoc` in a shell.

    \b
    bash, in ~/.bashrc:                  eval "$(pinard completion bash)"
    zsh, in ~/.zshrc, after compinit:    eval "$(pinard completion zsh)"
    fish, once:  pinard completion fish > ~/.config/fish/conf.d/pinard.fish
    """
    script = get_completion_class(shell)
    assert script
    for name in _PROGRAMS:
        click.echo(script(context.find_root().command, {}, name, f"_{name.upper()}_COMPLETE").source())
