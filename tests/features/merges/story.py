"""One merge request, taken through the rules by snapshots that are written by hand."""

from pinard_core.features.merges.model.merge_state import answered
from pinard_core.features.merges.model.review import Policy, Step, review
from pinard_core.model.events import TurnEnded
from pinard_core.model.forge import Approval, Checks, Pipeline, Snapshot
from pinard_core.model.issues import Comment
from pinard_core.model.sessions import Runtime, Session, Work
from tests.support.records import a_session

POLICY = Policy(
    circuit_breaker=2,
    auto_merge=False,
    monitor_post_merge=True,
    trusted=lambda user: user in ("lead", "operator"),
    approver=lambda user: user if user == "lead" else "",
)


def run(checks, id="1", name=""):
    return Pipeline(id=id, checks=Checks(checks), name=name)


def said(id, author="operator", body="Rename it", **fields):
    return Comment(id=str(id), author=author, body=body, **{"discussion": f"d{id}"} | fields)


class Story:
    """One merge request. Every look is from the saved record, as after a restart."""

    inspection = None

    def __init__(self, **policy):
        self.policy = POLICY._replace(**policy)
        self.session = a_session(work=Work(head="A"), runtime=Runtime.RUNNING, busy=False)
        self.seen = Snapshot(number=1, head="A", pipeline=run("running"))
        assert self.look() == [Step.OPENED]

    @property
    def request(self):
        return self.session.merge_request

    @request.setter
    def request(self, request):
        self.session = self.session.but(merge_request=request)

    def look(self, **changes):
        self.seen = self.seen.but(**changes)
        saved = Session.model_validate_json(self.session.model_dump_json())
        self.request, self.actions = review(saved, self.seen, self.policy, self.inspection)
        return [action.step for action in self.actions]

    def push(self, head, **changes):
        self.session = self.session.but(work=Work(head=head))
        return self.look(head=head, **{"pipeline": run("running", head)} | changes)

    def click(self):
        self.request = self.request.but(approval=Approval(commit=self.request.asked, by="lead"))

    def answer(self, action, outcome="finished", head=""):
        before = self.session.work
        work = before.but(head=head or before.head)
        turn = TurnEnded(message=action.message, outcome=outcome, summary="Done.", work=work)
        self.session = self.session.but(work=work, merge_request=answered(self.request, turn, before))
