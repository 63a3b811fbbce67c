"""`pinard doctor`."""

import sys
from collections import Counter
from collections.abc import Sequence

import click

from pinard_core.app.doctor.all_checks import examine
from pinard_core.app.doctor.projects import TrialOptions
from pinard_core.cli.operate.trying import run_to_clean_end, trial_options
from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import remark, say_json
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.health import Finding
from pinard_core.model.text import plural, printable

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_MARGIN = " " * 9


@click.command()
@click.option("--live", is_flag=True, help="Try chat and popups for real, in place of the projects.")
@json_option
@trial_options
@with_vignoble
def doctor(
    vignoble: Vignoble, live: bool, as_json: bool, no_trial: bool, unconfined: bool, trial_seconds: int
) -> None:
    """Check programs, agents, tokens, channels, forges and the bus, and say how to mend each.

    It also tries each project's set-up and tests in a throw-away checkout. It changes nothing, needs
    nothing running, and exits with 1 if a check failed.

    With --live it posts, edits, reacts and uploads in a thread of its own, and then deletes it all.
    """
    if live:
        remark("Trying chat and popups, for under a minute. After Ctrl-C it still cleans up.")
    trial = None if no_trial or live else TrialOptions(trial_seconds, unconfined, remark)
    findings = run_to_clean_end(examine(vignoble, trial, live=live))
    sound = all(finding.verdict != "failed" for finding in findings)
    if as_json:
        say_json({"ok": sound, "findings": [finding.model_dump() for finding in findings]})
    else:
        click.echo(report(findings))
    sys.exit(0 if sound else 1)


def report(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.verdict for finding in findings)
    total = f"{counts['ok']} ok, {plural(counts['warning'], 'warning')}, {counts['failed']} failed."
    return "\n".join([*map(_shown, findings), "", total])


def _shown(finding: Finding) -> str:
    text = f"{finding.subject}: {finding.text}" + (f"\nFix: {finding.fix}" if finding.fix else "")
    verdict = click.style(finding.verdict.ljust(len(_MARGIN)), fg=_COLOURS[finding.verdict])
    return verdict + printable(text).replace("\n", f"\n{_MARGIN}")
