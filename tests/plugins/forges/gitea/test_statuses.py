from pinard_core.model.forge import Checks
from pinard_core.plugins.forges.gitea import statuses, wire


def test_a_commit_whose_checks_were_all_skipped_has_not_passed():
    def verdict(*states):
        found = [wire.Status(id=n, context=f"job {n}", status=state) for n, state in enumerate(states)]
        pipeline = statuses.pipeline("abc", found, "https://gitea.example")
        return pipeline.checks, pipeline.missing

    assert verdict("skipped", "skipped") == (Checks.NONE, True)
    assert verdict("skipped", "success") == (Checks.PASSED, False)


def test_a_cancelled_job_is_stopped_and_a_failure_waits_only_for_what_is_sure_to_end():
    def verdict(*given):
        found = [
            wire.Status(id=n, context=f"job {n}", status=state, description=words, target_url=url)
            for n, (state, words, url) in enumerate(given)
        ]
        return statuses.pipeline("abc", found, "https://gitea.example")

    # The words are those of Gitea's services/actions/commit_status.go.
    job, failure = "/acme/api/actions/runs/1/jobs/0", ("failure", "", "")
    assert verdict(("failure", "Has been cancelled", job)).stopped == ("job 0",)
    assert verdict(failure, ("pending", "Has started running", job)).checks is Checks.RUNNING
    assert verdict(failure, ("pending", "", "https://ci.example/1")).checks is Checks.FAILED
