"""LESSONS.md, as Pinard writes it and as people do."""

import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinard_core.config.vignoble import Vignoble
from pinard_core.features.lessons import markdown
from pinard_core.features.lessons.daemon import files
from pinard_core.features.lessons.markdown import FILE_CHARACTERS
from pinard_core.features.lessons.model import Lesson, checked
from pinard_core.model.errors import ConfigError, Refused

NEW = Lesson(vigne="api", text="Log in UTC.", why="Two zones.", by="sam", date="2030-01-07", session="a--a-1")
WRITTEN = "- Log in UTC.\n  - Why: Two zones.\n  - By: sam on 2030-01-07, suggested in a--a-1\n"
BY_HAND = """\
# What we have learnt

Read these first.

* Use the shared client,
  which retries.
  * **Why:** The last outage.
  * By: Zoë
A remark at the margin.

## Tests

1. Never sleep.
   - Not even briefly.

```sh
- no lesson
```

•\tRun the linter.

<!-- - Use tabs. -->

The end.
"""


@pytest.fixture
def vignoble(tmp_path):
    (tmp_path / "vignes/api").mkdir(parents=True)
    return Vignoble(tmp_path)


@pytest.fixture
def path(vignoble):
    return files.path_of(vignoble, "api")


def test_the_first_lesson_makes_the_file_and_a_repeat_changes_nothing(tmp_path):
    vignoble = Vignoble(tmp_path)
    assert (files.rules(vignoble, "api"), files.problem(vignoble, "api")) == ("", "")
    assert files.add(vignoble, NEW)
    assert not files.add(vignoble, NEW.but(text="log in  utc", by="lead"))
    assert files.path_of(vignoble, "api").read_text() == f"# Lessons for api\n\n{WRITTEN}"
    assert files.lessons(vignoble, "api") == [NEW]
    files.remove(vignoble, NEW)
    assert files.rules(vignoble, "api") == ""


@pytest.mark.parametrize(("mark", "end"), [(b"", "\n"), (codecs.BOM_UTF8, "\r\n")])
def test_a_change_leaves_all_else_that_a_person_wrote(vignoble, path, mark, end):
    def saved(text):
        return mark + text.replace("\n", end).encode()

    path.write_bytes(saved(BY_HAND))
    client, sleep, linter = files.lessons(vignoble, "api")
    assert (client.text, client.why, client.by) == (
        "Use the shared client, which retries.",
        "The last outage.",
        "Zoë",
    )
    assert (sleep.text, linter.text) == ("Never sleep. - Not even briefly.", "Run the linter.")
    rules = files.rules(vignoble, "api")
    assert ("## Tests" in rules, "The end." in rules, "tabs" in rules) == (True, True, False)

    files.add(vignoble, NEW)
    assert path.read_bytes() == saved(f"{BY_HAND}\n{WRITTEN}")
    files.remove(vignoble, client)
    start, stop = BY_HAND.index("* Use"), BY_HAND.index("A remark")
    assert path.read_bytes() == saved(f"{BY_HAND[:start]}{BY_HAND[stop:]}\n{WRITTEN}")


def test_forgetting_a_lesson_keeps_a_sentence_that_follows_it_with_no_gap():
    text = "- Never sleep.\nThese are for the front end:\n- Use pnpm, as npm\nignores the lock file.\n"
    sleep, pnpm = markdown.lessons_in("api", text)
    assert pnpm.text == "Use pnpm, as npm ignores the lock file."
    assert markdown.without_lesson(text, sleep) == text.removeprefix("- Never sleep.\n")


_MARKUP = st.lists(
    st.sampled_from(["a", "é", " ", "\n", "- ", "#", "```", "<!--", "Why:", "By: ", "1.", "\x1b"])
)


@settings(max_examples=60, deadline=None)
@given(_MARKUP.map("".join), _MARKUP.map("".join))
def test_any_words_are_read_back_as_one_lesson(text, why):
    lesson = checked(NEW.but(text=f"{text} x", why=why))
    both = markdown.with_lesson(markdown.with_lesson("", lesson), NEW)
    assert markdown.lessons_in("api", both) == [lesson, NEW]
    assert lesson.text in markdown.for_agents("api", both)


def test_a_lesson_that_agents_would_not_get_is_refused():
    with pytest.raises(Refused, match="comment"):
        markdown.with_lesson("", NEW.but(text="<!-- Use pnpm -->"))


def test_past_the_limit_agents_get_whole_lessons_and_people_are_told(vignoble, path):
    path.write_text("".join(f"- Rule {number}\n  ends here.\n" for number in range(1000)))
    assert "past the limit of 20,000" in files.problem(vignoble, "api")
    given = markdown.for_agents("api", path.read_text())
    assert FILE_CHARACTERS - 30 < len(given) <= FILE_CHARACTERS
    assert given.endswith("ends here.")
    assert "The rest is past the limit" in files.rules(vignoble, "api")
    with pytest.raises(Refused, match="20,000"):
        files.add(vignoble, NEW)
    files.remove(vignoble, files.lessons(vignoble, "api")[-1])
    assert "Rule 999" not in path.read_text()


def test_a_file_that_cannot_take_a_lesson_is_named_and_left_alone(vignoble, path):
    path.write_bytes(data := BY_HAND.encode("utf-16"))
    assert "Save it as UTF-8" in files.problem(vignoble, "api")
    assert "could not read" in files.rules(vignoble, "api")
    with pytest.raises(ConfigError, match="UTF-8"):
        files.add(vignoble, NEW)
    assert path.read_bytes() == data

    path.write_text("```\nnever closed\n")
    with pytest.raises(Refused, match="code block"):
        files.add(vignoble, NEW)
    path.unlink()
    path.symlink_to("gone.md")
    assert "Cannot read" in files.problem(vignoble, "api")
