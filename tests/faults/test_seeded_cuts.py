"""Fifty power cuts, as the gateway stores a reading or answers it, and as it recovers."""

import random
import time

import pytest

from field.simulation import events
from support import wait_for

CUTS = 50


@pytest.mark.parametrize("seed", range(CUTS))
def test_it_boots_and_has_every_reading_that_it_acknowledged(mast, seed):
    chance = random.Random(seed)
    # With no broker, the queue has the only copy. With one, the cut may come as it is emptied.
    is_alone = chance.random() < 0.7
    if is_alone:
        mast.site.server.stop()
    mast.takes_readings(chance.randint(1, 5))

    def sent():
        return sum(it["board"] != "bridge" for it in events(mast.field, "frame"))

    before = sent()
    wait_for(lambda: sent() > before, pause=0.002)
    time.sleep(chance.expovariate(1 / 0.05))
    mast.cut()

    if chance.random() < 0.2:
        mast.power_on()
        mast.says(chance.choice(["dwc2", "watchdog stays off", "this gateway is"]))
        time.sleep(chance.uniform(0, 5))
        mast.cut()
    if is_alone:
        mast.site.serve()
    mast.boot()
    mast.carries_on()
