"""The pages of someone who is not signed in. They need no other file, as every file is refused."""

from html import escape

from starlette.responses import HTMLResponse

from pinard_core.bus.sign_in import SIGN_IN_PATH

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Pinard</title><link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; font: 16px/1.55 system-ui, sans-serif }}
body {{ display: grid; place-items: center; min-height: 90vh; margin: 0;
  background: light-dark(#faf7f5, #171315); color: light-dark(#2a2024, #eee6e9) }}
main {{ max-width: 27rem; padding: 1.5rem }}
header {{ font-weight: 700; color: light-dark(#8c2148, #f08fb0) }}
h1 {{ margin: .25rem 0 1rem; font-size: 1.6rem; line-height: 1.2 }}
code {{ padding: .1em .35em; border-radius: .3em; background: #8882; white-space: nowrap }}
</style>
<main><header>Pinard</header><h1>{title}</h1>{body}</main></html>"""
_HOW = (
    "<p>Type <code>/pinard dashboard</code> in chat for a link of your own.</p>"
    "<p>On Pinard's machine, <code>pinard dashboard</code> prints one.</p>"
)
_SUBMIT = f"""<form method="post" action="{SIGN_IN_PATH}"><input type="hidden" name="code"></form>
<noscript>The dashboard needs JavaScript.</noscript>
<script>
const form = document.forms[0];
form.code.value = location.hash.slice(1);
history.replaceState(null, "", "/");
form.submit();
</script>"""


def _page(status: int, title: str, body: str) -> HTMLResponse:
    return HTMLResponse(_PAGE.format(title=title, body=body), status)


def sign_in_first() -> HTMLResponse:
    return _page(401, "Sign in", _HOW)


def spent_link() -> HTMLResponse:
    return _page(401, "That link has expired or was already used", _HOW)


def signing_in() -> HTMLResponse:
    """The page that hands the code in the link's fragment to the server."""
    return _page(200, "Signing in…", _SUBMIT)


def refused(status: int, reason: str) -> HTMLResponse:
    return _page(status, "The dashboard cannot answer", f"<p>{escape(reason)}</p>")
