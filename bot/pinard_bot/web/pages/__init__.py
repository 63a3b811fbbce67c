"""The dashboard's pages. Records become HTML in pure functions; thin shells send what has changed."""

from pinard_bot.web.pages.routes import register

__all__ = ["register"]
