from tests.surfaces.conftest import slack

__all__ = ["slack"]
