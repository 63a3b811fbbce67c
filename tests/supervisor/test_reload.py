"""Edits to the vignoble's files, while it runs."""

import stat

from pinard_core.model.events import TurnEnded
from pinard_core.model.roles import Directory
from tests.support.site import eventually


def most_workers(site):
    return next(iter(site.view.live(Directory).values())).max_workers


async def test_a_broken_file_keeps_the_old_configuration_and_is_reported(site):
    gate, file = site.folder / "gate", site.root / "vignes.yaml"
    await site.up(max_workers=2, runtime="process")
    id = await site.spawn(f"!wait {gate}")
    before = await site.session(id, state="working", runtime="running")
    site.configure(max_workers=3)
    await eventually(lambda: most_workers(site) == 3)

    async def reported():
        return "max_wrokers" in str(await site.bus.health())

    file.write_text(file.read_text().replace("max_workers", "max_wrokers"))
    await eventually(reported)
    await site.stop()
    # So that `up` finds the file as it was left.
    configure, site.configure = site.configure, lambda: None
    await site.up()
    await eventually(reported)
    assert most_workers(site) == 3
    assert stat.S_IMODE((site.root / ".state/last-good-config.json").stat().st_mode) == 0o600

    async def cleared():
        return not await reported()

    configure(max_workers=4)
    await eventually(lambda: most_workers(site) == 4)
    await eventually(cleared)
    gate.touch()
    assert (await site.event(id, TurnEnded)).outcome == "finished"
    assert (await site.session(id)).worker_pid == before.worker_pid
    assert len(site.prompts) == 1
