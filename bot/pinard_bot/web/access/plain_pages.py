"""The pages that hold no data: signing in, the loader, refusals and "not found".

Each is whole in itself, as a stranger is refused every other file.
"""

import json
from html import escape

from starlette.responses import HTMLResponse

from pinard_core.bus.sign_in import SIGN_IN_PATH

KEY_HEADER = "x-pinard-key"

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Pinard</title><link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; font: 15px/1.55 -apple-system, "Segoe UI", Roboto, system-ui, sans-serif }}
body {{ display: grid; place-items: center; min-height: 90vh; margin: 0;
  background: light-dark(#faf9f8, #151314); color: light-dark(#241f21, #eee8ea) }}
main {{ max-width: 27rem; padding: 1.5rem }}
header, a {{ font-weight: 600; color: light-dark(#82203f, #ee94ae) }}
h1 {{ margin: .25rem 0 1rem; font-size: 1.5rem; font-weight: 600; line-height: 1.2 }}
code {{ padding: .1em .35em; border-radius: .3em; background: #8882; white-space: nowrap }}
</style>
<script>document.documentElement.style.colorScheme = localStorage.theme ?? ""</script>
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
_NO_ANSWER = _PAGE.format(
    title="No connection",
    body='<p>The dashboard did not answer. What you typed is kept.</p><p><a href="">Try again</a></p>',
)
# The request blocks on purpose. The real page is then parsed as a part of this one, so the browser draws no
# blank page between two others, and restores the scroll position on a reload.
_LOADER = """<!doctype html><meta charset="utf-8"><script>
{{
  window.keyName = {name};
  {first}
  window.keyHeaders = {{ "{header}": localStorage[keyName] ?? "" }};
  const request = new XMLHttpRequest();
  request.open("GET", location.href, false);
  request.setRequestHeader(...Object.entries(keyHeaders)[0]);
  try {{ request.send(); }} catch {{}}
  document.write(request.responseText || {no_answer});
}}
</script><noscript>The dashboard needs JavaScript.</noscript>"""


def _page(status: int, title: str, body: str) -> HTMLResponse:
    return HTMLResponse(_PAGE.format(title=title, body=body), status)


def _literal(text: str) -> str:
    """The text as a string inside a script element."""
    return json.dumps(text).replace("<", "\\u003c")


def sign_in_first() -> HTMLResponse:
    return _page(401, "Sign in", _HOW)


def spent_link() -> HTMLResponse:
    return _page(401, "That link has expired or was already used", _HOW)


def signing_in() -> HTMLResponse:
    """The page that hands the code in the link's fragment to the server."""
    return _page(200, "Signing in…", _SUBMIT)


def refused(status: int, reason: str) -> HTMLResponse:
    return _page(status, "The dashboard cannot answer", f"<p>{escape(reason)}</p>")


def not_found() -> HTMLResponse:
    body = '<p>The dashboard has no page at this address.</p><p><a href="/">Back to the board</a></p>'
    return _page(404, "Page not found", body)


def loader(name: str, first: str = "") -> HTMLResponse:
    """The page that asks for the real one, with the key that the browser keeps under that name."""
    parts = {"name": _literal(name), "header": KEY_HEADER, "no_answer": _literal(_NO_ANSWER)}
    return HTMLResponse(_LOADER.format(first=first, **parts))


def signed_in(name: str, key: str, path: str) -> HTMLResponse:
    """The loader for a new sign-in, which first stores its key and goes to the link's page."""
    store = f"localStorage[keyName] = {_literal(key)};"
    return loader(name, f'{store} history.replaceState(null, "", {_literal(path)});')
