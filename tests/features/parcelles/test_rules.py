"""Commands about parcelles, from their words to the files."""

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import parcelles
from pinard_core.features.cuvees import model as cuvees
from pinard_core.features.parcelles.edits import carry_out
from pinard_core.features.parcelles.model import parse
from pinard_core.model.errors import ConfigError, PinardError, Refused, UsageError
from pinard_core.model.forge import Checks, MergeRequest, Pipeline, Snapshot
from pinard_core.model.parcelles import Profile, Row, bound_to
from pinard_core.model.sessions import Origin
from tests.support.records import a_session
from tests.support.site import SPEAKER

HERE = Origin(surface="slack", channel="C0HERE")


@pytest.fixture
def vignoble(tmp_path):
    return Vignoble(tmp_path)


def typed(vignoble, text, sessions=(), origin=HERE):
    action, name, *details = text.split(" ")
    command = parse(action, name, " ".join(details), id="1", speaker=SPEAKER, origin=origin)
    return carry_out(vignoble, ["api"], sessions, command)


def profiles(vignoble, before=None):
    return parcelles.load(vignoble, ["api"]).profiles(before)


def test_a_direct_message_cannot_be_a_parcelles_channel(vignoble):
    direct = HERE.but(channel="D0LEAD")
    with pytest.raises(UsageError, match="in the channel"):
        typed(vignoble, "bind api", origin=direct)
    assert profiles(vignoble) == {}
    typed(vignoble, "bind api slack:C0HERE", origin=direct)
    assert profiles(vignoble)["api"].channels == {"slack": "C0HERE"}


def test_edits_keep_comments_and_line_ends(vignoble):
    (path := parcelles.path_of(vignoble, "auth")).parent.mkdir(parents=True)
    path.write_bytes(saved := b"# Ours\r\nissues: [1,  2]  # first\r\n")
    for text in ("Target AUTH “Cuvée/auth”.", "bind auth", "bind auth discord:0123"):
        typed(vignoble, text)
    channels = {"slack": "C0HERE", "discord": "0123"}
    assert profiles(vignoble) == {"auth": Profile(target="cuvee/auth", channels=channels)}
    for text in ("target auth off", "bind auth off", "unbind auth Discord"):
        typed(vignoble, text)
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("creat x", "Did you mean 'create'"),
        ("create ../x", "cannot name a parcelle"),
        ("create x a..b", "cannot name a branch"),
        ("create x y z", "did not expect 'z'"),
        ("create auth release", "exists, and merges into cuvee/auth"),
        ("target auth", "branch is missing"),
        ("archive aut", "Did you mean 'auth'"),
        ("archive auth", "still has 1 session"),
        ("bind api", "bound to auth"),
        ("bind api slack:#general", "give its id"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(vignoble, text, said):
    typed(vignoble, "create auth cuvee/auth")
    typed(vignoble, "bind auth")
    before = profiles(vignoble)
    with pytest.raises(PinardError, match=said):
        typed(vignoble, text, [a_session(parcelle="auth")])
    assert profiles(vignoble) == before


def test_an_archived_parcelle_takes_no_spawn_and_frees_its_channel(vignoble):
    for text in ("create auth", "bind auth", "archive auth", "bind api"):
        typed(vignoble, text)
    assert bound_to(profiles(vignoble), HERE) == "api"
    with pytest.raises(Refused, match="parcelle reopen auth"):
        parcelles.target_of(vignoble, parcelles.spelt(vignoble, "Auth"))
    with pytest.raises(Refused, match="bound to api"):
        typed(vignoble, "reopen auth")


def test_a_broken_file_keeps_its_channel_and_is_not_edited(vignoble):
    typed(vignoble, "bind api")
    before = profiles(vignoble)
    parcelles.path_of(vignoble, "api").write_text("status: [")
    assert bound_to(profiles(vignoble, before), HERE) == "api"
    with pytest.raises(ConfigError, match="not valid YAML"):
        typed(vignoble, "archive api")


def test_a_delivery_names_what_was_merged_since_the_last_one():
    seen = Snapshot(number=1, state="merged", head="a", pipeline=Pipeline(checks=Checks.NONE))
    merged = a_session(target="cuvee/a", merge_request=MergeRequest(seen=seen))
    old, delivery = merged.but(issue=1), merged.but(branch="cuvee/a", target="main")
    sessions = [old, delivery, merged.but(issue=2), a_session(target="cuvee/a", issue=3)]
    description = cuvees.proposal(a_session(), "cuvee/a", "main", sessions).description
    assert [line for line in description.splitlines() if "Closes" in line] == ["Closes #2"]

    row, vignes = Row(name="a", sessions=0, target="cuvee/a"), ["api", "web"]
    assert cuvees.project(row, "", vignes, sessions) == "api"
    with pytest.raises(UsageError, match="Which project: api, web"):
        cuvees.project(row, "", vignes, [*sessions, merged.but(vigne="web")])
