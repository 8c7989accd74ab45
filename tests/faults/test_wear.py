"""What the gateway writes to its card (see docs/field/guide.md). `ARGS=-rP` shows the figures."""

import time


def test_the_writes_for_each_reading_and_with_none(mast):
    def written():
        return int(mast.ssh("sync && cat /sys/block/mmcblk*/stat").split()[6]) * 512

    mast.takes_readings(100)  # what the nodes had kept meanwhile
    mast.carries_on()
    before, count = written(), len(mast.acknowledged())
    mast.takes_readings(50)
    each = (written() - before) / (len(mast.acknowledged()) - count)

    mast.field.do("radio bridge off")
    time.sleep(10)
    before = written()
    time.sleep(60)
    idle = written() - before
    mast.field.do("radio bridge on", "reset bridge")
    print(f"bytes for each reading: {each:.0f}; in an idle minute: {idle}")
    assert each < 150_000 and idle == 0
