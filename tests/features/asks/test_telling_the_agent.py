from types import SimpleNamespace

from pinard_core.bus.subjects import Subjects
from pinard_core.worker.inbox import Inbox
from pinard_core.worker.session.journal import Journal
from tests.support.records import a_session


def test_an_agent_that_asks_again_after_each_time_out_is_not_kept_going(tmp_path):
    journal, bus = Journal(tmp_path), SimpleNamespace(connection=None, subjects=Subjects("test"))
    inbox = Inbox(bus, a_session().address, journal, SimpleNamespace(emit=journal.change), None)
    inbox.explain_time_out("one")
    inbox.explain_time_out("in the same turn")
    (told,) = journal.memory.typed

    journal.memory = journal.memory.after_taking(told).but(in_hand=told)
    inbox.explain_time_out("in the turn that explains")
    assert journal.memory.typed == ()

    journal.change(in_hand=None)
    inbox.explain_time_out("later")
    assert len(journal.memory.typed) == 1
