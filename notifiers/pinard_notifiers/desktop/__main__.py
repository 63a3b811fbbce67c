"""`python -m pinard_notifiers.desktop ROOT`, as the supervisor runs it."""

from pinard_core.config.vignoble import given_vignoble
from pinard_notifiers.desktop.process import main

with given_vignoble() as vignoble:
    main(vignoble)
