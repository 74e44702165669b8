"""The time that a step has left."""

import pytest

from foldlink.core.progress import Countdown, with_time_left


def test_the_time_left_follows_the_pace_of_the_current_step():
    countdown = Countdown()

    assert countdown.seconds_left("docking", 0.1, now=100) is None
    assert countdown.seconds_left("docking", 0.4, now=130) == pytest.approx(60)
    assert countdown.seconds_left("joining", 0.5, now=140) is None
    assert countdown.seconds_left("joining", 0.75, now=150) == pytest.approx(10)
    assert countdown.seconds_left("joining", 0.0, now=160) is None  # Another round.


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, ""), (12, ", about 15 s left"), (170, ", about 3 min left")]
)
def test_the_time_left_is_rounded(seconds, text):
    assert with_time_left("docking", seconds) == f"docking{text}"
