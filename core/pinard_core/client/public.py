"""The kinds of record that surfaces see in the daemon's view."""

from pinard_core.features.freeze.model import Freeze
from pinard_core.features.grants.model import Grant
from pinard_core.features.people.model import Offer
from pinard_core.features.plans.model import Plan
from pinard_core.features.schedules.model import ScheduleState
from pinard_core.features.tracking.model import Adoption
from pinard_core.features.watches.model import Alert
from pinard_core.model.asks import Ask
from pinard_core.model.remote.hosts import Machine
from pinard_core.model.roles import Directory
from pinard_core.model.sessions import Session

PUBLIC = (Session, Ask, Directory, ScheduleState, Adoption, Offer, Plan, Grant, Freeze, Machine, Alert)
