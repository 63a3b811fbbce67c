from pinard_core.model.forge import Checks
from pinard_core.plugins.gitea import statuses, wire


def test_a_commit_whose_checks_were_all_skipped_has_not_passed():
    def verdict(*states):
        found = [wire.Status(id=n, context=f"job {n}", status=state) for n, state in enumerate(states)]
        pipeline = statuses.pipeline("abc", found, "https://gitea.example")
        return pipeline.checks, pipeline.missing

    assert verdict("skipped", "skipped") == (Checks.NONE, True)
    assert verdict("skipped", "success") == (Checks.PASSED, False)
