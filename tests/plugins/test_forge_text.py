"""What Pinard posts on a forge: code stays as it is, and nothing else mentions or commands."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinard_core.plugins.forges.common.text import inert, marker, with_block
from tests.standins.github.project import mentions_in

BREAK = "\N{ZERO WIDTH SPACE}"


@pytest.mark.parametrize(
    "text",
    [
        "```python\n@decorator\ndef f(): ...\n```",
        "Run it:\n```sh\n/usr/bin/env python\n```\nIt has `@a`, and (`@b`) in [a file](a.py), for $5.",
        "1. Add:\n\n   ```\n   @cache\n\n   /bin/sh\n   ```\n2. Use ``@a ` b``.",
        "> ~~~\n> @cache\n> ~~~",
        "<details>\n<summary>More</summary>\n\n````\n```\n@cache\n```\n````\n\n</details>",
        "| a | b |\n|---|---|\n| `@a` | `@b` |",
        "A Vec<T> and a stray `.\n\n```\n@cache\n```",
    ],
)
def test_code_is_left_as_it_is(text):
    assert inert(f"{text}\n\n@all\n/close") == f"{text}\n\n@{BREAK}all\n{BREAK}/close"


@pytest.mark.parametrize(
    "text",
    [
        "```\n@all\n/close",
        "``` a`b\n@all\n/close\n```",
        "> ```\n@all\n/close\n```",
        "- ```\n@all\n/close\n  ```",
        "    ```\n@all\n/close\n    ```",
        "<div>\n```\n@all\n/close\n```",
        "<!--\n```\n-->\n@all\n/close\n```",
        "---\n```\n---\n@all\n/close\n```",
        "$$\n```\n$$\n@all\n/close\n```",
        ">>>\n```\n>>>\n@all\n/close\n```",
        "[a]: x\n2. ```\n   ```\n   @all\n   ```",
        "\\`@all`",
        "`a\nb` @all `c\nd`",
        "[a](`) @all `",
        '<a title="`"> @all `',
        "https://example.invalid/` @all `",
        "| a | b |\n|---|---|\n| ` | @all ` |",
        "```\n@all\n/close\n" + "x" * 65_000 + "\n```",
    ],
    ids=lambda text: text[:30],
)
def test_what_only_looks_like_code_stays_harmless(text):
    assert "@all" not in inert(text) and "\n/close" not in inert(text)


@pytest.mark.parametrize(
    "text", ["~~~\n/close\n~~~", "````\n```\n/close\n````", "```\n```\n\n```\n/close\n```"]
)
def test_a_command_is_left_only_in_a_fence_that_older_servers_know(text):
    assert "\n/close" not in inert(text)


def test_a_marker_is_broken_even_in_code_and_a_persons_open_fence_frees_no_mention():
    assert marker("key") not in inert(f"```\n{marker('key')}\n```")
    assert not mentions_in(with_block("```\nNever closed", "```\n@all\n```"))


PIECES = [*'`\\[]()|<>"$*\t ', *("\n", "\n\n", "\n```\n", "```", "~~~", "> ", "- ", "2. ", "   ", "|-|\n")]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, " @all ", " `@all` ", "\n```\n@all\n```\n", "<div>"]), max_size=16))
def test_no_mention_survives_rendering(pieces):
    assert not mentions_in(inert("".join(pieces)))
