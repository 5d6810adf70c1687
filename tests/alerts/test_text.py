from kvv_probe.alerts.text import percent


def test_a_share_with_any_failure_is_never_shown_as_all():
    assert [percent(share) for share in (1, 0.99999, 0.996, 0.714)] == ["100%", "99.9%", "99.6%", "71%"]
