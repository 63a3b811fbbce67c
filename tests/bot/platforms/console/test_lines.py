import pytest

from pinard_bot.platforms.console.lines import completions, read_line


@pytest.mark.parametrize(
    ("typed", "kind", "text"),
    [
        (" 12 ", "press", "12"),
        ("[3]", "press", "3"),
        ("3 tests still fail", "reply", "3 tests still fail"),
        ("/say 3", "say", "3"),
        ("/etc/hosts is wrong", "reply", "/etc/hosts is wrong"),
        ("in the tests too", "reply", "in the tests too"),
        ("exit early on errors", "reply", "exit early on errors"),
        ("    indented\ncode", "reply", "    indented\ncode"),
        ("/Pinard status", "command", "status"),
        ("@pinard btw a1 why?", "command", "btw a1 why?"),
        ("/spawn api more", "command", "spawn api more"),
        ("/kill", "reply", "kill"),
        ("/kill a1", "command", "kill a1"),
        ("/btw why?", "reply", "btw why?"),
        ("/IN a1", "in", "a1"),
        ("quit", "quit", ""),
    ],
)
def test_a_line_in_a_thread(typed, kind, text):
    assert read_line(typed, in_thread=True) == (kind, text)


@pytest.mark.parametrize("typed", ["status", "/status", "/pinard status"])
def test_outside_a_thread_a_slash_is_optional(typed):
    assert read_line(typed, in_thread=False) == ("command", "status")


@pytest.mark.parametrize(
    ("typed", "in_thread", "words"),
    [
        ("sp", False, ["spawn"]),
        ("/pinard sp", True, ["spawn"]),
        ("spawn w", False, ["web"]),
        ("/in b2", True, ["web--web-b2"]),
        ("bt", True, ["btw"]),
        ("kill ", True, []),
        ("spawn api ", False, []),
    ],
)
def test_completion(typed, in_thread, words):
    sessions = {"api--api-a1": "one", "web--web-b2": "two"}
    assert [word for word, _ in completions(typed, ["api", "web"], sessions, in_thread=in_thread)] == words
