"""The order in which a worker is started."""

from types import SimpleNamespace

from pinard_core.client.records import open_store
from pinard_core.config.schema import Config, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.workers.daemon.workers import Workers
from pinard_core.model.sessions import Runtime, Session
from tests.support.records import a_session


async def test_a_worker_has_its_mailboxes_before_it_runs(bus, nats_server, tmp_path):
    session = a_session("regisseur", post="regisseur", runtime=Runtime.STARTING, launch=1)
    mailboxes = [bus.subjects.inbox(session.address), bus.subjects.control(session.address)]

    async def launch(job):
        for mailbox in mailboxes:
            await bus.connection.jetstream.consumer_info(mailbox.stream, mailbox.name)
        return 4321

    daemon = SimpleNamespace(
        vignoble=Vignoble(tmp_path),
        config=Config(vignes={"api": Vigne(path=tmp_path)}),
        store=open_store(Vignoble(tmp_path)),
        bus=bus,
        host=SimpleNamespace(launch=launch, follow=lambda session, _: session),
        keyring=SimpleNamespace(worker=lambda _: nats_server.access),
    )
    with daemon.store.change() as change:
        change.save(session)
    await Workers(daemon)._start(session)
    assert daemon.store.get(Session, session.id).worker_pid == 4321
