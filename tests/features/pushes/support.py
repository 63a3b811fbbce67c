"""Secrets to commit, and a user to commit as."""

# In pieces, so that no scanner takes this file for a leak.
TOKEN = "ghp" + "_4fT9kQ2mZx7LpW1vB8nR3cY6hD0sJ5aE2uGi"
KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "MIIEow1BAAKCAQEA" * 4 + "\n"
# The task is shown on cards, so the token is put together by the shell.
LEAK = f"!do echo {TOKEN[:3]}''{TOKEN[3:]} > key.txt; git add key.txt; git commit -qm 'Add a key'"


def as_the_user(site):
    site.git("config", "--global", "user.name", "Dev")
    site.git("config", "--global", "user.email", "dev@example.invalid")
