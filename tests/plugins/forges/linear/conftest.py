import pytest

from pinard_core.config.schema import Config, Vigne
from pinard_core.config.trackers import for_tracker
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.scm import ScmContext
from tests.standins.linear import FakeLinear


@pytest.fixture
async def linear():
    async with FakeLinear() as linear:
        yield linear
    assert linear.violations == []


@pytest.fixture
async def build(linear, tmp_path):
    """Builds the plugin with no daemon."""
    built = []

    def build(team="ENG", **env):
        config = Config(vignes={"api": Vigne(path=tmp_path, tracker="linear", tracker_project=team)})
        context = ScmContext(for_tracker(config, "api"), "api", linear.env | env, tmp_path, tmp_path, print)
        built.append(registry.load("tracker", "linear")(context))
        return built[-1]

    yield build
    for one in built:
        await one.close()
