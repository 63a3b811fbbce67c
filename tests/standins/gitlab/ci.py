"""A project's pipelines, as a test drives them."""

from tests.standins.gitlab.records import Job, MergeRequest, Pipeline

FINISHED = ("success", "failed", "canceled", "skipped")


class Ci:
    def run_pipeline(self, on, status="running", log="", sha=None, source="push"):
        """With one job, `test`. The source "merge_request_event" runs on the merge request's own ref."""
        self.follow_pushes()
        ref = on.source_branch if isinstance(on, MergeRequest) else on
        head = on.sha if isinstance(on, MergeRequest) else self.head(ref)
        if source == "merge_request_event":
            ref = f"refs/merge-requests/{on.iid}/{'merge' if sha and sha != head else 'head'}"
        pipeline = Pipeline(
            created_at=self.clock.now(),
            iid=len(self.pipelines) + 1,
            project=self,
            ref=ref,
            sha=sha or head,
            source_sha=head if source == "merge_request_event" else sha or head,
            status=status,
            source=source,
            tag=ref in self.repository.refs("tags"),
        )
        self.pipelines.append(pipeline)
        self.add_job(pipeline, "test", status, log)
        return pipeline

    def add_job(self, pipeline, name, status, log="", **fields):
        job = Job(created_at=self.clock.now(), pipeline=pipeline, name=name, status=status, log=log, **fields)
        pipeline.jobs.append(job)
        return job

    def add_child(self, parent, status, log="", name="trigger"):
        child = self.run_pipeline(parent.sha, status, log, source="parent_pipeline")
        child.ref, child.tag = parent.ref, parent.tag
        self.add_job(parent, name, status, downstream=child)
        return child

    def set_status(self, pipeline, status, log=None):
        """Its unfinished jobs follow."""
        pipeline.status, pipeline.updated_at = status, self.clock.now()
        for job in pipeline.jobs:
            if job.status not in FINISHED:
                job.status, job.log = status, job.log if log is None else log

    def retry(self, pipeline):
        """doc/api/pipelines.md: it keeps its id, and each failed or cancelled job gets a successor."""
        for job in [job for job in pipeline.jobs if job.status in ("failed", "canceled") and not job.retried]:
            job.retried = True
            self.add_job(pipeline, job.name, "running", downstream=job.downstream)
        self.set_status(pipeline, "running")

    def pipelines_of(self, mr):
        """Newest first."""
        own = f"refs/merge-requests/{mr.iid}/"
        return [
            pipeline
            for pipeline in reversed(self.pipelines)
            if pipeline.source != "parent_pipeline"
            and (pipeline.ref == mr.source_branch or pipeline.ref.startswith(own))
        ]

    def head_pipeline(self, mr):
        """After a push this stays the old commit's, until the new one has a pipeline."""
        pipelines = self.pipelines_of(mr)
        return next((p for p in pipelines if p.source_sha == mr.sha), next(iter(pipelines), None))


def trace(job):
    """The job's log in chunks, as a runner frames it."""
    yield b"\x1b[0KRunning with gitlab-runner 17.5.0\x1b[0;m\n"
    yield b"section_start:1700000000:step_script\r\x1b[0K\x1b[0K\x1b[36;1mExecuting the script\x1b[0;m\n"
    yield from job.log() if callable(job.log) else [job.log.encode()]
    yield b"\nsection_end:1700000009:step_script\r\x1b[0K"
    if job.status == "failed":
        yield b"\x1b[31;1mERROR: Job failed: exit code 1\n\x1b[0;m\n"
    elif job.status == "success":
        yield b"\x1b[32;1mJob succeeded\x1b[0;m\n"
