from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from kvv_probe.config.benchmarks import BenchmarkSchedule, Command


def command(cron):
    return {"cron": cron, "run": ["pier"], "results": "jobs"}


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"sample": {"ocrbench": "1h"}}, "needs tokens_per_day"),
        ({"sample": {"beam": "1d"}, "tokens_per_day": 10**7}, "beam needs judge"),
        ({"sample": {"deepswe": "7d"}}, "put it under `commands`"),
        ({"commands": {"aime": command("0 3 * * *")}}, "put it under `sample`"),
        ({"commands": {"deepswe": command("0 3 * * 0")}}, "name the weekday"),
        ({"commands": {"deepswe": command("0 3 30 2 *")}}, "never comes"),
        ({"commands": {"deepswe": command("weekly")}}, "Wrong number of fields"),
        ({"data": {"generated_ocr": "folder"}}, "has no data set"),
    ],
)
def test_a_schedule_that_cannot_work_is_refused(written, message):
    with pytest.raises(ValidationError, match=message):
        BenchmarkSchedule(**written)


def test_cron_is_in_utc_and_sunday_is_sunday():
    friday, sunday = (datetime.fromisoformat(f"2026-12-{day}T03:00Z").timestamp() for day in (25, 27))
    assert Command(**command("0 3 * * sun")).next_run(friday) == sunday


@pytest.mark.parametrize(
    ("cron", "days"),
    [
        ("0 3 1 * sun", ["12-27", "01-01", "01-03"]),
        ("0 3 30 2 sun", ["02-07", "02-14", "02-21"]),
        ("0 3 1 * *", ["01-01", "02-01", "03-01"]),
        (
            "0 3 */2 * sun",
            ["12-27", "01-03", "01-17"],
        ),  # To cron, a field that starts with * is no restriction.
    ],
)
def test_cron_fires_on_either_the_day_or_the_weekday(cron, days):
    at = datetime.fromisoformat("2026-12-25T03:00Z").timestamp()
    for day in days:
        at = Command(**command(cron)).next_run(at + 1)
        assert f"{datetime.fromtimestamp(at, UTC):%m-%d %H:%M}" == f"{day} 03:00"
