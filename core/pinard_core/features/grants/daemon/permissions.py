"""An agent's request: allowed by a grant, or put to a person, and what follows from their answer."""

from pinard_core.config.fleet import Grants
from pinard_core.config.sandbox import grant_key
from pinard_core.daemon.context import Duty
from pinard_core.features.asks.daemon.asks import answer_request, open_ask, open_asks
from pinard_core.features.asks.daemon.decisions import cover
from pinard_core.features.asks.model.refused_hosts import ALLOW_HOSTS, RefusedHosts
from pinard_core.features.grants import model as rules
from pinard_core.features.grants import views as grant_words
from pinard_core.features.grants.asks import NETWORK, PERMISSION, RULE, Grantable, Patterns, Request
from pinard_core.features.grants.daemon import grants
from pinard_core.features.grants.model import TITLE_PREFIX, AllowCount, Scope, Terms
from pinard_core.model.asks import Ask, Decision, stem
from pinard_core.model.cards import Part
from pinard_core.model.events import PermissionRequested
from pinard_core.model.messages import InboxMessage
from pinard_core.model.names import digest
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, plural
from pinard_core.store.change import Change

_IN_THE_VIGNE = "always-vigne"
_BY_PATTERN = "always-pattern"
# What a button holds in Slack.
_LONGEST_LABEL = 75
_RUNS = "run a command"
# With this many sessions in a vigne, a request is more likely the project's than one session's.
_CROWD = 5


def consider(change: Change, session: Session, event: PermissionRequested, settings: Grants) -> bool:
    """Allow a request by a grant, or open an ask for it. Returns whether it must wait for a person."""
    # A conductor works in no vigne, so its requests are like nobody else's.
    common_key = "" if session.conducts else event.common_key
    details = Request(request=event.request, key=event.key, common_key=common_key)
    if found := grants.find(change, session, details.but(patterns=event.patterns)):
        grants.use(change, found, session, event.request, event.detail)
        return False
    if event.host:
        kind, details = NETWORK, details.but(host=event.host)
    else:
        kind, details = PERMISSION, details.but(grant_seconds=settings.expire_seconds)
    parts = (Part(style=event.style, text=event.detail),) if event.detail else ()
    ask = open_ask(change, session, kind, TITLE_PREFIX + clip(event.deed, 120), parts, details, event.origin)
    if event.patterns:
        change.save(ask := _with_patterns(ask, event))
    if settings.enabled and common_key:
        _share_a_card(change, ask if event.host else _with_offers(change, ask, settings))
    return True


def _with_patterns(ask: Ask, event: PermissionRequested) -> Ask:
    """The ask with an offer of its patterns, if the card can show all that a click would grant."""
    ask = ask.with_details(Patterns(patterns=event.patterns))
    if event.always_by_pattern:
        note = Part(text="Always allow covers every use of this tool, whatever its arguments.")
        return ask.with_details(Patterns(always_by_pattern=True)).but(parts=(*ask.parts, note))
    label = f"Always allow {', '.join(event.patterns)}"
    return ask.but(variants={_BY_PATTERN: label} if len(label) <= _LONGEST_LABEL else {})


def _with_offers(change: Change, ask: Ask, settings: Grants) -> Ask:
    id = rules.allow_count_id(ask.vigne, Request.of(ask).common_key)
    change.save(count := change.get(AllowCount, id) or AllowCount(id=id, first_session=ask.session))
    at_work = {each.id for each in change.live(Session).values() if each.vigne == ask.vigne}
    if {count.first_session, *at_work} != {ask.session}:
        label = f"Always in {ask.vigne} {grant_words.lasting(settings.expire_seconds)}"
        ask = ask.but(variants=ask.variants | {_IN_THE_VIGNE: label})
    if ask.title == TITLE_PREFIX + _RUNS and 0 < settings.offer_after <= count.allowed + 1:
        ask = ask.with_details(Request.of(ask).but(earns_rule=settings.offer_after))
    change.save(ask := ask.but(in_channel=len(at_work) >= _CROWD))
    return ask


def _share_a_card(change: Change, ask: Ask) -> None:
    def shown(each: Ask) -> tuple[object, ...]:
        asked = Request.of(each)
        return each.vigne, each.title, each.parts, asked.common_key, asked.grant_seconds, asked.patterns

    for lead in open_asks(change, ask.policy):
        if lead.session != ask.session and shown(lead) == shown(ask) and cover(change, lead, ask):
            lead = change.live(Ask)[lead.id]
            change.save(lead.but(variants=lead.variants | ask.variants))
            return


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    session, details, option = change.session(ask.session), Request.of(ask), stem(decision.option)
    scope: Scope = "vigne" if decision.option == _IN_THE_VIGNE else "session"
    terms = (
        grant_words.parse_terms(decision.text, scope, details.grant_seconds) if option == "always" else None
    )
    answer_request(change, session, details.request, allow=option != "deny")
    if terms:
        _grant(change, ask, decision, terms)
    elif decision.text:
        change.send(session, InboxMessage(message=decision.text, sender=decision.by))
    if not terms or terms.scope == "session":
        _count(change, ask, allowed=option != "deny")


def _host_decided(change: Change, ask: Ask, decision: Decision) -> None:
    """Answer a request for a host. Either yes is a grant, since one install opens many connections."""
    session, details, option = change.session(ask.session), Request.of(ask), stem(decision.option)
    scope: Scope = "vigne" if option == "always" and details.common_key else "session"
    terms = grant_words.parse_terms(decision.text if option == "always" else "", scope, 0)
    answer_request(change, session, details.request, allow=option != "deny")
    if option != "deny":
        _grant(change, ask, decision, terms)
    if option != "always" and decision.text:
        change.send(session, InboxMessage(message=decision.text, sender=decision.by))


def _grant(change: Change, ask: Ask, decision: Decision, terms: Terms) -> None:
    session = change.session(ask.details.asker or ask.session)
    grant = rules.on_terms(rules.asked_for(ask, session, decision.by, change.now), terms, change.now)
    if (offered := Patterns.of(ask)).always_by_pattern or decision.option == _BY_PATTERN:
        grant = rules.by_pattern(grant, offered.patterns)
    settled = grant_words.settled(grants.give(change, grant, decision.surface))
    reach = grant_words.reach(grant) if settled or grant.patterns or terms != Terms("session", 0) else ""
    change.save(ask.but(outcome=" ".join(filter(None, (ask.outcome, reach, settled)))))


def _count(change: Change, ask: Ask, *, allowed: bool) -> None:
    details = Request.of(ask)
    if not (count := change.get(AllowCount, rules.allow_count_id(ask.vigne, details.common_key))):
        return
    # A denial since it was asked has reset the count, and with it the claim to a rule.
    earned = allowed and 0 < details.earns_rule <= count.allowed + 1
    count = rules.counted(count, allowed=allowed, now=change.now)
    if earned and not count.rule_offered:
        _offer_rule(change, ask, count)
        count = count.but(rule_offered=True)
    change.save(count)


def _offer_rule(change: Change, ask: Ask, count: AllowCount) -> None:
    title = f"This command was allowed {plural(count.allowed, 'time')} in {ask.vigne}. Make it a rule?"
    note = Part(text=f"Any session of {ask.vigne} could then run exactly this, until the grant is revoked.")
    asked = Request.of(ask)
    details = Grantable(
        key=asked.key, common_key=asked.common_key, deed=_RUNS, vigne=ask.vigne, asker=ask.session
    )
    offer = open_ask(change, None, RULE, title, (*ask.parts, note), details)
    # Nothing waits for it, so it calls nobody.
    change.save(offer.but(nudges=()))


def _rule(change: Change, ask: Ask, decision: Decision) -> None:
    if decision.option == "accept":
        _grant(change, ask, decision, Terms("vigne", 0))


def _allow_refused_hosts(change: Change, ask: Ask, decision: Decision) -> None:
    """Grant the hosts that a failed set-up was refused. The ask's own duty takes the click for Try again."""
    for host in RefusedHosts.of(ask).hosts if decision.option == ALLOW_HOSTS else ():
        key, id = grant_key(host), digest(f"{ask.id} {host}", 8)
        details = Grantable(key=key, common_key=key, host=host, deed=f"reach {host}")
        one = ask.with_details(details).but(id=id, parts=())
        grant = rules.asked_for(one, change.session(ask.session), decision.by, change.now)
        grants.give(change, grant.but(scope="vigne"), decision.surface)


DUTY = Duty(
    effects={PERMISSION.name: _decided, NETWORK.name: _host_decided, RULE.name: _rule}
    | dict.fromkeys(("session_failed", "setup_failed"), _allow_refused_hosts)
)
