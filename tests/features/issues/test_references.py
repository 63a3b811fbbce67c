import pytest

from pinard_core.features.issues.model.references import MOST_ISSUES, check_count, listed
from pinard_core.model.errors import UsageError

URL = "https://tracker.example.invalid/issues/12"
KNOWN = {URL: 12, f"{URL}#note_4": 12, "ENG-12": 12, "eng-13": 13}


def read(text):
    issues, rest = listed(text, KNOWN.get, lambda word: word.startswith("OPS"))
    return [one.number or one.word for one in issues], rest


@pytest.mark.parametrize(
    ("text", "issues", "rest"),
    [
        ("#12", [12], ""),
        (" #12: keep it\nsmall ", [12], "keep it\nsmall"),
        (f"<{URL}>, and add a test", [12], "and add a test"),
        (f"{URL}#note_4.", [12], ""),
        ("#12 #13 #14", [12, 13, 14], ""),
        ("#12,#13 , #12;\n#14, and #15. Be brief", [12, 13, 14, 15], "Be brief"),
        ("#12#13", [12, 13], ""),
        ("#12, 13 and 14", [12, 13, 14], ""),
        ("#12 3 retries at most", [12], "3 retries at most"),
        (f"ENG-12 {URL} #12 eng-13", [12, 13], ""),
        ("ENG-12 EGN-14 eng-13 be brief", [12, "EGN-14", 13], "be brief"),
        ("OPS-1 ENG-12 OPS-2", ["OPS-1", 12, "OPS-2"], ""),
        ("#12 UTF-8 only", [12], "UTF-8 only"),
        ("#12 https://docs.example.invalid/spec", [12], "https://docs.example.invalid/spec"),
    ],
)
def test_issues_are_named_at_the_start_of_a_task(text, issues, rest):
    assert read(text) == (issues, rest)


@pytest.mark.parametrize(
    "text", ["fix #12", "#12abc is the colour", "UTF-8 breaks", "OPS-1 is like it", "12 13"]
)
def test_anything_else_is_a_task(text):
    assert read(text) == ([], text)


@pytest.mark.parametrize("text", ["#12-14", "#12 – #14", "#12..#14"])
def test_a_range_is_refused(text):
    with pytest.raises(UsageError, match="Name each issue"):
        read(text)


def test_a_batch_has_a_limit_that_repeats_do_not_count_towards():
    most = " ".join(f"#{number + 1}" for number in range(MOST_ISSUES))
    check_count(listed(f"{most} {most}", KNOWN.get, bool).issues)
    with pytest.raises(UsageError, match="21 issues, and one spawn takes at most 20"):
        check_count(listed(f"{most} #99", KNOWN.get, bool).issues)
