"""`python -m pinard_notifiers ROOT`, as the supervisor runs it."""

from pinard_core.config.vignoble import given_vignoble
from pinard_core.system.service import serve
from pinard_notifiers.process import run

with given_vignoble() as vignoble:
    serve(run(vignoble), vignoble.env)
