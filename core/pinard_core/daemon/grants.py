"""grants."""

from pinard_core.daemon import covering
from pinard_core.daemon.duty import Duty
from pinard_core.daemon.following import following
from pinard_core.model.asks import Ask

DUTY = Duty(following(lambda _, change: covering.tidy(change), lambda record: isinstance(record, Ask)))
