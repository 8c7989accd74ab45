"""Fifty power cuts, as the gateway stores a reading or answers it, and as it recovers."""

import random
import time

from field.simulation import events
from testbed import wait_for


def pytest_generate_tests(metafunc):
    seeds = [int(seed) for seed in metafunc.config.getoption("--seeds").split("-")]
    metafunc.parametrize("seed", range(seeds[0], seeds[-1] + 1))


def test_it_boots_and_has_every_reading_that_it_acknowledged(gateway, seed):
    generator = random.Random(seed)
    # With no broker, the queue has the only copy. With one, the cut may come as it is emptied.
    is_offline = generator.random() < 0.7
    if is_offline:
        gateway.site.server.stop()
    gateway.wait_for_readings(generator.randint(1, 5))

    def sent():
        return sum(frame["board"] != "bridge" for frame in events(gateway.field, "frame"))

    before = sent()
    wait_for(lambda: sent() > before, pause=0.002)
    time.sleep(generator.expovariate(1 / 0.05))
    gateway.cut_power()

    if generator.random() < 0.2:
        gateway.power_on()
        gateway.wait_for_console(generator.choice(["[vda]", "device-mapper", "this gateway is"]))
        time.sleep(generator.uniform(0, 5))
        gateway.cut_power()
    if is_offline:
        gateway.site.serve()
    gateway.boot()
    gateway.assert_delivers_readings()
