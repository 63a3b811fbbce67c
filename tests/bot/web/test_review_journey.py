"""Reviewing on the Diff tab, in a real browser."""

import json

import pytest
from playwright.async_api import expect

from tests.standins import puppet
from tests.support.browser import connected

pytestmark = pytest.mark.long

MARKUP = "<img src=//elsewhere.invalid/a onerror=alert(1)>"
SECRET = "hunter2-hunter2"
PEOPLE = {"lead": {"role": "approver", "slack": "U0LEAD"}, "guest": {"role": "viewer", "slack": "U0GUEST"}}
BEFORE = '''"""Prices."""


def total(prices, rate):
    return sum(prices) * rate


def mean(prices):
    return sum(prices) / 2
'''
FIRST = BEFORE.replace("* rate", "* (1 + rate)").replace("/ 2", "/ len(prices)")
SECOND = "import math\n" + FIRST.replace("/ len(prices)", "/ max(1, len(prices))")
FINDING = {
    "file": "shop/prices.py",
    "line": 9,
    "severity": "minor",
    "problem": f"It divides by zero. {MARKUP}",
}


def commits(site, name, files):
    """An order for the puppet to commit these files."""
    for path, text in files.items():
        (file := site.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    commit = f"git -c user.name=Agent -c user.email=agent@example.invalid commit -qm {name}"
    return f"!quietly cp -r {site.folder / name}/. . && git add -A && {commit}"


def line(page, number):
    return page.locator(f'[data-path="shop/prices.py"] .diff-line[data-new="{number}"]')


def under(page, number):
    return line(page, number).locator("+ .diff-notes")


def approve(page):
    return page.get_by_role("button", name="Approve and merge")


async def follow(page, name):
    async with page.expect_navigation():
        await page.get_by_role("link", name=name).click()
    await connected(page)


async def comment(page, number, text):
    await line(page, number).get_by_role("button").click()
    await under(page, number).get_by_label("Comment").fill(text)
    await under(page, number).get_by_role("button", name="Add comment").click()


async def card_for(site, id, after=""):
    ask = await site.ask("needs_approval", lambda ask: ask.session == id and ask.details.commit != after)
    return ask, ask.details.commit


async def the_code_is_coloured_text_with_its_findings(page):
    await expect(line(page, 5).locator(".keyword")).to_have_text("return")
    await expect(line(page, 5).locator("mark")).to_have_text(["(1 + ", ")"])
    await expect(page.locator('.diff-file[data-path="note.html"]')).to_contain_text(f"{MARKUP}")
    await expect(page.locator(".review-tree a")).to_have_text(["note.html", "prices.py"])
    await page.get_by_role("button", name="Whole file").click()
    await expect(line(page, 1)).to_contain_text("Prices.")
    await page.get_by_role("button", name="Review", exact=True).click()
    await expect(under(page, 9)).to_contain_text(FINDING["problem"])
    assert await page.locator(".review img").count() == 0


async def two_comments_outlast_a_reload(page):
    await comment(page, 5, "Name this gross.")
    await comment(page, 9, f"Guard the empty list. {MARKUP}")
    await page.reload()
    await expect(under(page, 5)).to_contain_text("Name this gross.")
    await expect(under(page, 9)).to_contain_text(f"Guard the empty list. {MARKUP}")
    await expect(page.locator(".review-approve [data-confirm*='not been sent']")).to_be_visible()


async def a_new_commit_is_announced_and_cannot_be_approved_unseen(page, first, second):
    await expect(page.locator(".review-news")).to_contain_text(second[:8])
    await expect(approve(page)).to_have_text(f"Approve and merge {first[:8]}")
    await expect(approve(page)).to_be_disabled()
    assert await page.locator("[data-action$=':approve']").count() == 0
    await expect(line(page, 9)).to_contain_text("/ len(prices)")
    await expect(under(page, 9)).to_contain_text("This line has changed")
    await expect(under(page, 5)).not_to_contain_text("This line has changed")


async def the_comments_go_as_one_request(site, page, ask):
    await page.get_by_role("button", name="Request changes").click()
    await page.get_by_label("Overall comment").fill("Nearly there.")
    await page.get_by_role("button", name="Send to the agent").click()
    decision = (await site.closed(ask)).decision
    assert (decision.option, decision.by) == ("changes", "lead")
    told = await site.prompted(decision.text)
    assert "1. shop/prices.py, line 6.\n" in told
    assert "2. shop/prices.py, line 9. This line has changed" in told
    assert all(words in told for words in ("Nearly there.", "Name this gross.", "Guard the empty list."))
    await expect(page.locator(".review-comment")).to_have_count(0)


async def a_viewer_has_no_controls(dashboard, id):
    page = await dashboard.open(f"/sessions/{id}/diff", person="guest")
    await expect(line(page, 5)).to_be_visible()
    assert await page.locator(".review button:not([data-whole]), .review textarea").count() == 0
    await page.close()


async def a_difference_from_an_unseen_commit_has_no_approve(page, unseen, newest):
    before = page.url
    await page.goto(f"{before}?commit={newest}&since={unseen}")
    await expect(page.get_by_role("link", name="Read all of it to approve")).to_be_visible()
    await expect(approve(page)).to_have_count(0)
    await page.goto(before)


@pytest.mark.parametrize("width", [1280, 390])
async def test_a_change_gets_two_comments_and_merges_once_its_new_commit_is_seen(site, dashboard, width):
    (site.repo / "shop").mkdir()
    site.commit("shop/prices.py", BEFORE)
    orders = {
        "Review this change": [f"!tool review {json.dumps({'findings': [FINDING]})}"],
        "Name this gross.": [commits(site, "third", {"shop/gross.py": "GROSS = True\n"})],
        "Carry on": [commits(site, "second", {"shop/prices.py": SECOND})],
        "Mend the prices": [
            commits(site, "first", {"shop/prices.py": FIRST, "note.html": f"{MARKUP}\n"}),
            "!quietly echo unfinished > loose.txt",
        ],
    }
    (script := site.folder / "script.json").write_text(json.dumps(orders))
    site.config["agents"]["puppet"]["command"] = puppet.command(log=site.log, script=script)
    await site.up(people=PEOPLE)
    id = await site.spawn("Mend the prices")
    _, first = await card_for(site, id)
    page = await dashboard.open(f"/sessions/{id}/diff", person="lead", width=width)
    await expect(approve(page)).to_be_enabled()
    await expect(page.locator(".review-status")).to_contain_text("1 uncommitted file left out")
    await the_code_is_coloured_text_with_its_findings(page)
    await two_comments_outlast_a_reload(page)
    await under(page, 9).scroll_into_view_if_needed()
    await expect(approve(page)).to_be_in_viewport(ratio=1)
    assert await page.evaluate("document.documentElement.scrollWidth") <= width
    await a_viewer_has_no_controls(dashboard, id)

    await site.send(id, "Carry on")
    ask, second = await card_for(site, id, after=first)
    await a_new_commit_is_announced_and_cannot_be_approved_unseen(page, first, second)
    await the_comments_go_as_one_request(site, page, ask)
    _, third = await card_for(site, id, after=second)

    await expect(page.locator(".review-news")).to_contain_text(third[:8])
    await a_difference_from_an_unseen_commit_has_no_approve(page, second, third)
    await expect(page.locator(".diff-file.fresh")).to_have_count(3)
    await follow(page, "Since your last look")
    await expect(page.locator(".review-tree a")).to_have_text(["loose.txt", "gross.py", "prices.py"])
    await expect(page.locator(".diff-line.minus")).to_have_text("-    return sum(prices) / len(prices)")
    await expect(approve(page)).to_have_text(f"Approve and merge {third[:8]}")
    await approve(page).click()
    await expect(page.locator(".review-status")).to_contain_text("Merged into main.")
    assert site.git("rev-parse", "main^{tree}") == site.git("rev-parse", f"{third}^{{tree}}")
    assert dashboard.errors == []


async def test_a_diff_of_50000_lines_in_one_file_and_as_many_in_thousands_stays_usable(site, dashboard):
    await site.up(env={"API_TOKEN": SECRET}, people=PEOPLE)
    many = {f"many/{n // 100:02}/{n:04}.py": f"value = {n}\n" * 20 for n in range(2500)}
    huge = "".join(f"x{n} = {n}\n" for n in range(50_000))
    written = commits(site, "large", {**many, "long.py": huge, "key.py": f"KEY = '{SECRET}'\n"})
    id = await site.spawn(written.partition(" &&")[0])
    await site.session(id, lambda session: session.work.uncommitted, state="idle")

    page = await dashboard.open(f"/sessions/{id}/diff", person="lead")
    await expect(page.locator(".review-totals")).to_contain_text("2502 files changed+100,001")
    await expect(page.locator('[data-path="key.py"]')).to_contain_text("KEY = '[redacted]'")
    await expect(page.locator(".review-tree a")).to_have_count(2502)
    assert await page.locator(".diff-line").count() < 1000
    assert await approve(page).count() == 0

    await page.locator(".review-tree a", has_text="long.py").click()
    await page.locator("[data-more]").dblclick()
    await expect(page.locator("[data-more]")).to_contain_text("48,001 left")
    await page.locator(".review-tree input").fill("2499")
    await page.locator(".review-tree a:visible").click()
    last = page.locator('[data-path="many/24/2499.py"]')
    await last.get_by_label("Comment on line 20").click()
    await last.locator("textarea").fill("Too many.")

    await page.locator(".review-bar [data-request]").click()
    await page.locator(".review-request .primary").click()
    assert "many/24/2499.py, line 20.\n```text\nvalue = 2499\n```" in await site.prompted("Too many.")
    assert dashboard.errors == []
