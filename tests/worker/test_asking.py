"""Permission requests, from the agent to a person and back."""

from pinard_core.bus.auth.access import Access
from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.schema import AgentSettings, Vigne
from pinard_core.model.limits import OPEN_REQUESTS, QUEUED_REQUESTS
from pinard_core.worker.acp.updates import Speech, ToolCall, Update
from pinard_core.worker.permissions.pending import PendingRequests
from pinard_core.worker.permissions.requests import read_request
from pinard_core.worker.permissions.rules import Place
from pinard_core.worker.session.assignment import Assignment, Job
from pinard_core.worker.session.context import Context
from tests.standins import puppet
from tests.support import floods
from tests.support.records import a_session


async def test_a_request_waits_for_its_own_decision_while_feedback_queues(rig):
    await rig.send("!run touch a\n!run touch b")
    await rig.start(never_ask=True, profile={"asking_mode": "default"})
    first = await rig.next("permission_requested")
    assert (first.deed, first.detail) == ("run a command", "touch a")
    await rig.send("The pipeline failed", type="pipeline_failed")
    await rig.control("permission", request=first.request, allow=True, launch=0)
    await rig.control("permission", request=first.request, allow=False)
    second = await rig.next("permission_requested")
    await rig.control("permission", request=first.request, allow=False)
    assert len(rig.prompts) == 1
    await rig.control("permission", request=second.request, allow=True)

    await rig.next("agent_idle")
    assert puppet.decisions(rig.log) == ["reject", "allow-once"]
    assert rig.all("turn_ended")[0].work.uncommitted == ("b",)
    assert [event.request for event in rig.all("permission_closed")] == [first.request, second.request]
    assert rig.prompts[1:] == ["The pipeline failed"]


async def test_the_policy_settles_what_it_can_and_follows_links(rig):
    (rig.workspace / "out").symlink_to(rig.root)
    await rig.start(vigne={"deny": ("rm *",)})
    await rig.send("!write a.txt hi\n!run git status\n!run rm a.txt\n!write out/b.txt there")
    request = await rig.next("permission_requested")
    assert puppet.decisions(rig.log) == ["allow-once", "allow-once", "reject"]
    assert (request.deed, request.style) == (f"edit {rig.root}/b.txt", "diff")
    assert request.detail.endswith("+there")


async def test_an_agent_that_cannot_be_made_to_ask_is_not_used(rig):
    await rig.send("!run touch a")
    await rig.start(never_ask=True, profile={"asking_mode": "careful"})
    ended = await rig.next("session_ended")
    assert (ended.reason, rig.prompts) == ("cannot_start", [])
    assert "refused the mode 'careful'" in ended.detail


async def test_the_answer_and_the_request_appear_once_the_bus_is_back(rig, nats_server):
    await rig.start()
    await rig.send("!say early\n!wait go\n!say late")
    await rig.next("receipt")
    await nats_server.stop()
    (rig.workspace / "go").touch()
    await rig.until(lambda: "[turn finished]" in rig.pane.read_text())
    await rig.kill()
    await rig.start()
    await rig.until(lambda: rig.calls("session/load"))
    await nats_server.start()
    assert (await rig.next("agent_answer")).text == "early\nlate"
    await rig.next("agent_idle")
    assert [(event.seq, event.launch) for event in rig.events] == [*((n, 1) for n in range(1, 6)), (6, 2)]

    await rig.send("!say ready\n!wait more\n!run echo ran")
    await rig.next("receipt")
    await nats_server.stop()
    (rig.workspace / "more").touch()
    await rig.until(lambda: "Waiting for permission" in rig.pane.read_text())
    await nats_server.start()
    await rig.control("permission", request=(await rig.next("permission_requested")).request, allow=True)
    assert (await rig.next("turn_ended")).summary == "ran"


def test_a_bare_request_gets_its_details_from_earlier_updates(tmp_path):
    speech = Speech()
    placeholder = Update(session_update="tool_call", tool_call_id="1", kind="execute", raw_input={})
    assert speech.whole(placeholder).raw_input == {}
    speech.hear(placeholder)
    given = {"command": ["bash", "-lc", "make all"], "cwd": "sub/../.."}
    speech.hear(Update(session_update="tool_call_update", tool_call_id="1", raw_input=given))
    request = read_request(speech.whole(ToolCall(tool_call_id="1")), tmp_path)
    assert (request.action, request.subject) == ("run", "make all")
    assert request.places == (Place(tmp_path.parent, tmp_path.parent),)
    assert request.detail == f"# in {tmp_path.parent}\nmake all"


async def test_a_flood_of_requests_reaches_people_a_few_at_a_time_and_is_refused_past_the_limit(rig):
    await rig.send(floods.task(OPEN_REQUESTS + QUEUED_REQUESTS + 2))
    await rig.start(profile={"command": floods.agent(rig.log)})
    assert "which is the limit" in (await rig.next("agent_notice")).text
    first, *_ = asked = rig.all("permission_requested")
    assert [event.detail for event in asked] == [f"touch {number}" for number in range(OPEN_REQUESTS)]
    await rig.control("permission", request=first.request, allow=True)
    assert (await rig.next("permission_requested")).detail == f"touch {OPEN_REQUESTS}"

    await rig.interrupt()
    await rig.next("turn_ended")
    assert puppet.decisions(rig.log)[:4] == ["no", "no", "yes", "cancelled"]
    assert len(rig.all("permission_requested")) == len(rig.all("permission_closed")) == OPEN_REQUESTS + 1
    assert len(rig.all("agent_notice")) == 1


async def test_unanswered_hosts_hold_back_no_other_request(tmp_path):
    session = a_session(workspace=str(tmp_path))
    job = Job(
        session=session, vigne=Vigne(path=tmp_path), agent=AgentSettings(), access=Access(url="nats://unused")
    )
    profile = AgentProfile(name="none", command=())
    context = Context(
        Assignment(job=job, folder=tmp_path, profile=profile, agent_env={}, git_env={}, secrets=())
    )
    context.outbox.emit = (asked := []).append
    requests = PendingRequests(context)
    for number in range(OPEN_REQUESTS):
        requests.ask("reach a host", "", host=f"host{number}.example")
    for number in range(OPEN_REQUESTS + 1):
        requests.ask("run", str(number))
    assert [event.detail for event in asked if not event.host] == [*map(str, range(OPEN_REQUESTS))]
    requests.decide(asked[0].request, True)
    assert asked[-1].type == "permission_closed"
    requests.decide(asked[-2].request, True)
    assert asked[-1].detail == str(OPEN_REQUESTS)
