"""The plugin in a real Mosquitto, with a socket in systemd's place."""

import socket

from emulator import free_port
from support import TOP
from testbed import Program


def test_a_running_mosquitto_feeds_the_watchdog(tmp_path):
    plugin, config = TOP / "output/host/lib/pqiot/heartbeat.so", tmp_path / "mosquitto.conf"
    config.write_text(f"user root\nplugin {plugin}\nlistener {free_port()} 127.0.0.1\n")
    as_systemd = ["sh", "-c", 'WATCHDOG_PID=$$ exec "$@"', "sh"]
    mosquitto = Program(tmp_path / "log", *as_systemd, "mosquitto", "-c", config)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(60)
        mosquitto.start(NOTIFY_SOCKET=systemd.getsockname(), WATCHDOG_USEC="120000000")
        try:
            assert [systemd.recv(99).strip() for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
        finally:
            assert mosquitto.stop() == 0, mosquitto.stderr()
