import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import parcelles
from pinard_core.model.errors import ConfigError


def vignoble_with(root, **files):
    for name, text in files.items():
        (root / "parcelles" / name).mkdir(parents=True)
        (root / "parcelles" / name / "parcelle.yaml").write_bytes(text.encode())
    return Vignoble(root)


def test_a_list_of_issues_counts_only_for_its_own_project_while_active(tmp_path):
    vignoble = vignoble_with(
        tmp_path,
        archive="status: archived\nissues: [1, 4]\n",
        auth="\ufeffname: auth\r\nproject: api\r\ncreated: 2030-01-07\r\nepic: 4\r\nissues: [1, '#2']\r\n"
        "target_branch: cuvee/auth\r\n",
        empty="",
        shared="issues: 3\ntarget_branch:\n",
    )
    loaded = parcelles.load(vignoble, ["api", "web"])
    assert loaded.mistakes == {}
    assert [loaded.listing("api", number) for number in (1, 2, 3, 4)] == ["auth", "auth", "shared", ""]
    assert loaded.listing("web", 1) == ""
    assert [parcelles.target_of(vignoble, name) for name in ("auth", "shared", "new")] == [
        "cuvee/auth",
        "",
        "",
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("target_brnch: x", "line 1: target_brnch: .*Did you mean 'target_branch'"),
        ("name: x\ntarget_branch: a..b", "line 2: target_branch: 'a..b' cannot name a branch"),
        ("issues: [one]", r"issues\[0\]: Expected a whole number"),
        ("status: archive", "Did you mean 'archived'"),
        ("issues: [1", "not valid YAML"),
    ],
)
def test_a_broken_file_is_explained_and_costs_only_its_own_parcelle(tmp_path, text, said):
    vignoble = vignoble_with(tmp_path, bad=text, good="issues: [1]")
    loaded = parcelles.load(vignoble, ["api", "web"])
    assert loaded.listing("api", 1) == "good"
    with pytest.raises(ConfigError, match=f"bad/parcelle.yaml.*{said}") as raised:
        parcelles.target_of(vignoble, "bad")
    assert loaded.mistakes == {"bad": str(raised.value)}


def test_a_misspelt_project_is_reported_where_it_would_lose_issues(tmp_path):
    wrong = "issues: [1]\nproject: api.\n"
    loaded = parcelles.load(vignoble_with(tmp_path, auth=wrong, old=f"{wrong}status: archived"), ["api"])
    assert list(loaded.mistakes) == ["auth"]
    assert "line 2: project: There is no project 'api.'. Did you mean 'api'?" in loaded.mistakes["auth"]
