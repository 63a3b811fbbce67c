"""The sample project: its files, and what the scripted agent makes of them."""

PROJECT = "sample"
BRANCH = "main"
TASK = "fix the failing test"
MONITOR = "Monitor"
# The thread that the demo opens on: who said what.
THREAD = {
    MONITOR: "A bill of 1001 cents was paid with 999",
    "support": "It happens when three people split a bill.",
    "on-call": "test_shares_add_up fails on main too.",
}
MENTION = "can you fix this @pinard?"
TEST_COMMAND = "python3 -B -m unittest"
CODE_FILE = "bill.py"
TEST_FILE = "test_bill.py"
# The test that the first attempt breaks.
FAIRNESS_TEST = "test_shares_are_fair"

_CODE = '''\
"""Split a bill between friends."""

import sys


def split(cents, people):
{body}


if __name__ == "__main__":
    print(split(int(sys.argv[1]), int(sys.argv[2])))
'''

BROKEN = _CODE.format(body="    return [cents // people] * people")
FIRST_ATTEMPT = _CODE.format(
    body="    share, left = divmod(cents, people)\n    return [share + left] + [share] * (people - 1)"
)
FIXED = _CODE.format(
    body="    share, left = divmod(cents, people)\n    return [share + 1] * left + [share] * (people - left)"
)

TESTS = f"""\
import unittest

from bill import split


class SplitTest(unittest.TestCase):
    def test_shares_add_up(self):
        self.assertEqual(sum(split(1001, 3)), 1001)

    def {FAIRNESS_TEST}(self):
        shares = split(1001, 3)
        self.assertLessEqual(max(shares) - min(shares), 1)
"""

FILES = {CODE_FILE: BROKEN, TEST_FILE: TESTS, ".gitignore": "__pycache__/\n"}
