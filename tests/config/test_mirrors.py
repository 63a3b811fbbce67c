"""What is taken out of a mirror's address before an agent gets it."""

import pytest

from pinard_core.config.sandbox import without_credentials


@pytest.mark.parametrize(
    "token",
    ["q7ZtK2mXw9LbR4vN", "9f86d081884c7d659a2feaa0c55ad015", "6F1C2A9E-ABCD-4C1D-9E0A-77AA00BB11CC"],
)
@pytest.mark.parametrize(
    "setting",
    [
        "registry=https://{}m.test/{}/acme/",
        "<url>https://{}m.test/a?key={}</url>",
        "https://{}m.test/{},direct",
    ],
)
def test_a_token_in_the_path_is_withheld(setting, token):
    given = without_credentials(setting.format("me:password@", token))
    assert given == setting.format("", "token-withheld-by-pinard")


@pytest.mark.parametrize(
    "path",
    [
        "artifactory/api/pypi/python3-el8-x86_64-virtual/simple",
        "repository/AcmeInternalPackages2/",
        "acme/6f1c2a9e-abcd-4c1d-9e0a-77aa00bb11cc/_packaging/feed/npm/registry/",
    ],
)
def test_an_ordinary_address_is_left_whole(path):
    address = f"https://q7ztk2mxw9lbr4vn.test:8443/{path}"
    assert without_credentials(address) == address
