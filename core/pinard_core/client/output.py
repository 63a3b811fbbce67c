"""Printing. Much of the text is an agent's, so none of it may drive the terminal."""

import json
from collections.abc import Sequence

import click

from pinard_core.model.text import printable


def say(text: str) -> None:
    click.echo(printable(text))


def remark(text: str) -> None:
    """For the person, and not for a program that reads the output."""
    click.echo(printable(text), err=True)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def table(rows: Sequence[Sequence[str]]) -> str:
    """The last column is left ragged, so it may be of any width."""
    cells = [[" ".join(printable(cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
