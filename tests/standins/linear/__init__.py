"""A strict stand-in for Linear's GraphQL API.

    async with FakeLinear() as linear:
        issue = linear.open_issue("lead", "Login loops")       # ENG-1, assigned to Pinard's account
        linear.comment(issue, "lead", "@pinard mind the cookies")

Queries are validated and run against `schema.graphql`, the part of Linear's schema that Pinard needs. What
Linear would refuse is refused, and listed in `violations`.
"""

from tests.standins.linear.server import FakeLinear
from tests.standins.linear.world import BOT, email

__all__ = ["BOT", "FakeLinear", "email"]
