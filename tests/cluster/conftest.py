"""cluster/ as it is shipped: HAProxy and three RabbitMQ nodes, each in a root that has them."""

import re
import signal
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest

from fleet.admission import site_with_bad_certificates
from support import TOP
from testbed import pqiot_options, run, wait_for

NODES = (1, 2, 3)
PASSWORD = "not the only lock"


def is_listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Cluster(SimpleNamespace):
    def inside(self, **env):
        """Returns a command prefix for the cluster's root. Killing bwrap kills its children."""
        command = ["bwrap", "--unshare-pid", "--unshare-uts", "--hostname", "localhost"]
        command += [
            "--die-with-parent",
            "--ro-bind",
            self.root,
            "/",
            "--dev",
            "/dev",
            "--proc",
            "/proc",
        ]
        command += ["--bind", self.site.folder, "/mnt", "--ro-bind", TOP / "cluster", "/opt"]
        command += ["--ro-bind", self.site.folder / "hosts", "/etc/hosts", "--tmpfs", "/tmp"]
        env |= dict(HOME="/mnt", LC_ALL="C.UTF-8", PATH="/usr/lib/rabbitmq/bin:/usr/sbin:/usr/bin")
        settings = [word for pair in env.items() for word in ("--setenv", *pair)]
        return [*command, "--chdir", "/mnt", "--clearenv", *settings]

    def node(self, n):
        inside = self.inside(
            RABBITMQ_NODENAME=f"rabbit{n}@localhost",
            RABBITMQ_DIST_PORT=25670 + n,
            RABBITMQ_CONFIG_FILE="/opt/rabbitmq.conf",
            RABBITMQ_ENABLED_PLUGINS_FILE="/opt/enabled_plugins",
            RABBITMQ_MNESIA_BASE="/mnt/rabbitmq",
            RABBITMQ_LOG_BASE="/mnt/rabbitmq-logs",
            PQIOT_MQTT=f"127.0.0.1{n}:1883",
            **{f"PQIOT_RABBIT_{other}": f"rabbit{other}@localhost" for other in NODES},
        )
        return self.site.program(f"node-{n}", *inside, "rabbitmq-server")

    def wait_for_node(self, n):
        self.nodes[n].wait_until(lambda: is_listening(f"127.0.0.1{n}", 1883), 300)

    def control(self, *command):
        run(*self.inside(RABBITMQ_NODENAME="rabbit1@localhost"), *command)

    def node_of(self, client):
        """Returns the node that last accepted a matching client id. Lines start with their time."""
        logs = {n: self.site.folder / f"rabbitmq-logs/rabbit{n}@localhost.log" for n in NODES}
        lines = [(line, n) for n, log in logs.items() for line in log.read_text().splitlines()]
        return max(
            (line, n) for line, n in lines if re.search(f"Accepted MQTT.*ID {client}", line)
        )[1]

    def kill(self, n):
        self.nodes[n].stop(signal.SIGKILL)


@pytest.fixture(scope="module")
def broker(pytestconfig, tmp_path_factory):
    root = pytestconfig.getoption("--cluster-root")
    assert root, "run these with `make test-cluster`"
    folder = tmp_path_factory.mktemp("cluster")
    site, files = site_with_bad_certificates(folder)
    cluster = Cluster(root=Path(root), site=site, files=files, port=site.port, password=PASSWORD)
    site.set("broker", f'password = "{PASSWORD}"')
    site.do("write", "broker", folder / "keys")
    (folder / "password").write_text(f"{PASSWORD}\n")
    (folder / "hosts").write_text("127.0.0.1 localhost\n")
    (folder / ".erlang.cookie").write_text("FOR-THIS-TEST")
    (folder / ".erlang.cookie").chmod(0o400)

    with site:
        site.program("epmd", *cluster.inside(), "epmd").start()
        wait_for(lambda: is_listening("127.0.0.1", 4369))
        cluster.nodes = {n: cluster.node(n).start() for n in NODES}
        for n in NODES:
            cluster.wait_for_node(n)
        cluster.control("rabbitmqctl", "await_online_nodes", 3)
        names = "pqiot.collector pqiot.subscriber east west roof".split()
        cluster.control("/opt/grant", "password", *names)

        inside = cluster.inside(
            PQIOT_KEYS="/mnt/keys/server",
            PQIOT_LISTEN=f"127.0.0.1:{site.port}",
            **{f"PQIOT_NODE_{n}": f"127.0.0.1{n}:1883" for n in NODES},
        )
        haproxy = site.program("haproxy", *inside, "haproxy", "-f", "/opt/haproxy.cfg").start()
        haproxy.wait_until(lambda: is_listening("127.0.0.1", site.port))

        keys, cluster.database = folder / "keys/server", folder / "collector.sqlite"
        identity = ["--cert", keys / "collector.crt", "--key", keys / "collector.key"]
        options = [
            *pqiot_options(site.port, keys)[:4],
            *identity,
            "--password-file",
            folder / "password",
        ]
        command = ["pqiot", "collector", cluster.database, *options, "--page", site.page]
        site.program("collector", *command).start().wait_for_output("collecting from")
        yield cluster
