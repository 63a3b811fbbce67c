"""Which files of a change are its tests, and the commit that has only those, on real git."""

import os
from types import SimpleNamespace

import pytest

from pinard_core.features.new_tests.model import files
from pinard_core.host.new_tests import Difference
from pinard_core.host.previews import Previews
from pinard_core.model.errors import Refused
from tests.host.support import Repository

TEST = "def test_it():\n    pass\n"


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo", tmp_path)


def commit(repo, written):
    for name, text in written.items():
        if text is None:
            repo.git("rm", "-q", "--", name)
    for name, text in written.items():
        if text is not None:
            (repo.path / name).parent.mkdir(parents=True, exist_ok=True)
            (repo.path / name).write_text(text)
    repo.git("add", "-A")
    repo.git("commit", "-q", "--allow-empty", "-m", "Change")
    return repo.git("rev-parse", "HEAD")


async def read(repo, before, change, meanwhile=None):
    commit(repo, before)
    repo.git("checkout", "-qb", "work")
    head = commit(repo, change)
    repo.git("checkout", "-q", "main")
    seen = SimpleNamespace(head=head, base=commit(repo, meanwhile or {}))
    difference = await Difference.read(Previews(SimpleNamespace(push_url=""), repo.path, repo.env, {}), seen)
    declaring = await difference.search(files.DECLARATION, files.places_to_search(difference.paths))
    return difference, files.split(difference.paths, declaring)


async def test_a_name_alone_does_not_make_a_test(repo):
    tests = {
        "test_root.py": TEST,
        "test_script.py": "import shop\nassert shop.NAME\n",
        "test_one_line.py": "import shop; assert shop.NAME\n",
        "test_cli.sh": "./shop | grep -q hello\n",
        "shop/conftest.py": "",
        "shop/tests/data/[1] ü.json": "{}",
        "tests/golden/out.txt": "x",
        "web/cart.test.tsx": "describe.each([1])('cart', () => {})\n",
        "web/__snapshots__/cart.test.tsx.snap": "x",
        "packages/ui/test/index.js": "it('works', () => {})\n",
        "spec/cart_spec.rb": "RSpec.describe Cart do\n  it 'adds' do\n",
        "spec/support/helper.rb": "",
        "go/cart_test.go": "package cart\n",
        "src/test/java/CartTest.java": "",
    }
    code = {
        "shop/ab_test.py": "def variant(user):\n    assert user\n",
        "shop/test_mode.py": "ENABLED = True\n",
        "shop/spec/parser.py": "def parse(): ...\n",
        "shop/test/client.py": "class Client: ...\n",
        "api.spec.yaml": "description: it (the API)\n",
        "shop/latest.py": TEST,
    }
    set_up = {"package.json": "{}", "pytest.ini": "", "fixtures/user.json": "{}"}
    _, split = await read(repo, {"shop/tests/test_old.py": TEST}, tests | code | set_up | {"NEWS.md": "x"})
    assert list(map(set, split)) == [set(tests), set(set_up), set(code), {"NEWS.md"}]


async def test_the_trial_has_the_targets_code_and_the_changes_tests(repo):
    before = {"shop.py": "old", "test_gone.py": TEST + "# 1", "tests/was.py": TEST, "tests/data": "a file"}
    odd = os.fsdecode(b'tests/caf\xe9 "\n.txt')
    change = {"shop.py": "new", "test_gone.py": None, "tests/was.py": None, "tests/moved.py": TEST}
    change |= {"tests/data": None, "tests/data/now": "a folder", odd: "odd"}
    difference, split = await read(repo, before, change, {"tests/theirs.py": "theirs"})
    assert difference.written(split.tests) == ['tests/caf\ufffd "\n.txt', "tests/data/now"]

    trial = await difference.commit_with(split.tests)
    assert repo.git("diff", "--name-status", trial, "work").splitlines() == [
        "M\tshop.py",
        "D\ttests/theirs.py",
    ]
    assert (repo.git("rev-parse", f"{trial}^"), repo.git("status", "--short")) == (difference.base, "")


async def test_deleting_or_moving_tests_leaves_nothing_to_try(repo):
    before = {"test_a.py": TEST, "test_b.py": TEST + "# b"}
    difference, split = await read(repo, before, dict.fromkeys(before) | {"tests/test_a.py": TEST})
    assert (len(split.tests), difference.written(split.tests)) == (3, [])


async def test_a_conflict_is_not_tried(repo):
    with pytest.raises(Refused, match="conflict"):
        await read(repo, {}, {"test_a.py": TEST}, {"test_a.py": "other"})
