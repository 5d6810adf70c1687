import asyncio
import time

from kvv_probe.daemon import job_runner
from kvv_probe.daemon.job_runner import JobRunner, ScheduledJob


async def test_a_timer_set_while_the_clock_was_briefly_wrong_still_goes_off(monkeypatch):
    monkeypatch.setattr(job_runner, "OVERDUE_SECONDS", 0)
    runner, steps = JobRunner(), []

    async def step():
        steps.append("ran")
        return 3600

    runner.scheduler.start()
    job, ahead = ScheduledJob(runner, step), time.time() + 3 * 86400
    with monkeypatch.context() as jumped:
        jumped.setattr(time, "time", lambda: ahead)
        job.run_in(0)
    for _ in range(3):
        runner.mind_the_clock()
        await asyncio.sleep(0)
    assert (steps, len(runner.scheduler.get_jobs())) == (["ran"], 1)
    await job.stop()
    runner.scheduler.shutdown(wait=False)
