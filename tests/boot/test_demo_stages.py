"""The demo's stage lines."""

import pytest

from stages import COLD_BUILD_SECONDS, Stage, Stages

FIRST, SECOND = Stage("Booting", 60), Stage("Measuring", 120)


@pytest.mark.parametrize("first_took, left", [(15, "under 1"), (60, "about 2"), (180, "about 6")])
def test_the_estimate_follows_the_speed_of_the_earlier_stages(capsys, first_took, left):
    now = 250
    stages = Stages([FIRST, SECOND], started=0, clock=lambda: now)
    stages.begin(FIRST)
    assert capsys.readouterr().out == "\n==> [3/4] Booting (4:10 used, about 3 min left)\n"
    now += first_took
    stages.begin(SECOND)
    assert capsys.readouterr().out.endswith(
        f"[4/4] Measuring ({stages.used()} used, {left} min left)\n"
    )


def test_a_slow_build_raises_the_first_estimate(capsys):
    Stages([FIRST, SECOND], started=0, clock=lambda: 2 * COLD_BUILD_SECONDS).begin(FIRST)
    assert "about 6 min left" in capsys.readouterr().out
