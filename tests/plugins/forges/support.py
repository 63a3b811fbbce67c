"""What the forges' tests share."""

import pytest

from pinard_core.model.errors import PinardError


async def complaint(call, kind=PinardError):
    with pytest.raises(kind) as caught:
        await call
    return str(caught.value)
