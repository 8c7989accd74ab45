"""What the gateway writes to its card (see docs/field/guide.md). `ARGS=-rP` shows the figures."""

import time

TARGET_BYTES = 12_000
# The queue's log has a checkpoint after at most this many readings.
READINGS = 500


def test_the_writes_for_each_reading_and_with_none(gateway):
    def written():
        return int(gateway.ssh("sync && cat /sys/block/vda/stat").split()[6]) * 512

    gateway.wait_for_readings(100)  # what the nodes had kept meanwhile
    gateway.assert_delivers_readings()
    before, count = written(), len(gateway.acknowledged())
    gateway.wait_for_readings(READINGS)
    each = (written() - before) / (len(gateway.acknowledged()) - count)

    gateway.field.do("radio bridge off")
    gateway.status(lambda status: status["queue"]["waiting"] == 0)
    time.sleep(10)
    before = written()
    time.sleep(60)
    idle = written() - before
    gateway.field.do("radio bridge on", "reset bridge")
    print(f"bytes for each reading: {each:.0f}; in an idle minute: {idle}")
    assert each <= TARGET_BYTES and idle == 0
