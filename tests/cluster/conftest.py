"""cluster/ as it is shipped. Each node has a network namespace, and a bridge joins them to the
suite's own, where the front HAProxy and the clients run."""

import os
import re
import shutil
import signal
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest

from fleet.admission import site_with_bad_certificates
from support import TOP
from testbed import mosquitto_client, pqiot_options, run, wait_for

NODES = (1, 2, 3)
PASSWORD = "not the only lock"
BRIDGE = "cluster"
INNER_PORT = 8885
USERS = {"admin": "pqiot.subscriber", "collector": "pqiot.collector", "desk": "pqiot.desk"}


def is_listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Node:
    """One machine: RabbitMQ, epmd and their HAProxy."""

    def __init__(self, cluster, n):
        self.cluster, self.name = cluster, f"node-{n}"
        self.address, self.port = f"192.0.2.{n}", INNER_PORT
        holder = cluster.site.program(f"network-{n}", "unshare", "--net", "sleep", "infinity")
        namespace = f"/proc/{holder.start().process.pid}/ns/net"
        holder.wait_until(lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"))
        self.enter = ["nsenter", f"--net={namespace}"]
        pair = f"name {self.name} up master {BRIDGE} type veth peer name eth0"
        run("ip", "link", "add", *pair.split(), "netns", holder.process.pid)
        steps = f"link set lo up\nlink set eth0 up\naddress add {self.address}/24 dev eth0\n"
        run(*self.enter, "ip", "-batch", "-", input=steps)

        # This stands for Debian's epmd.socket, with the address that the manual gives it.
        epmd = cluster.site.program(f"epmd-{n}", *self.inside(), "epmd", "-address", "127.0.0.1")
        epmd.start().wait_until(lambda: "127.0.0.1:4369" in self.listeners())
        haproxy = self.inside(PQIOT_INNER_LISTEN=f"{self.address}:{self.port}")
        haproxy += ["haproxy", "-f", "/opt/node-haproxy.cfg"]
        self.haproxy = cluster.site.program(f"haproxy-{n}", *haproxy)
        self.rabbitmq = cluster.site.program(f"rabbitmq-{n}", *self.inside(), "rabbitmq-server")

    def inside(self, **env):
        """Returns a command prefix for this machine."""
        return self.enter + self.cluster.inside(
            self.name,
            RABBITMQ_CONF_ENV_FILE="/opt/rabbitmq-env.conf",
            RABBITMQ_CONFIG_FILE="/opt/rabbitmq.conf",
            RABBITMQ_ENABLED_PLUGINS_FILE="/opt/enabled_plugins",
            RABBITMQ_MNESIA_BASE="/mnt/rabbitmq",
            RABBITMQ_LOG_BASE="/mnt/rabbitmq-logs",
            **{f"PQIOT_RABBIT_{n}": f"rabbit@node-{n}" for n in NODES},
            **env,
        )

    def listeners(self):
        """Returns ADDRESS:PORT for each listening TCP or UDP socket."""
        return {line.split()[4] for line in run(*self.enter, "ss", "-Hlntu").stdout.splitlines()}

    def start(self):
        if not is_listening(self.address, self.port):
            self.haproxy.start().wait_until(lambda: is_listening(self.address, self.port))
        self.rabbitmq.start()

    def is_up(self):
        """Returns true unless the front HAProxy has last found the node down."""
        states = re.findall(f"rabbitmq/{self.name} is (UP|DOWN)", self.cluster.front.output())
        return states[-1:] != ["DOWN"]

    def kill(self, with_haproxy=False):
        if with_haproxy:
            self.haproxy.stop(signal.SIGKILL)
        self.rabbitmq.stop(signal.SIGKILL)
        wait_for(lambda: not self.is_up())

    def revive(self):
        self.start()
        self.rabbitmq.wait_until(self.is_up, 300)

    def log(self):
        return (self.cluster.site.folder / f"rabbitmq-logs/rabbit@{self.name}.log").read_text()


class Cluster(SimpleNamespace):
    def inside(self, hostname="front", **env):
        """Returns a command prefix for the cluster's root. Killing bwrap kills its children."""
        command = ["bwrap", "--unshare-pid", "--unshare-uts", "--hostname", hostname]
        command += ["--die-with-parent", "--ro-bind", self.root, "/"]
        command += ["--dev", "/dev", "--proc", "/proc"]
        command += ["--bind", self.site.folder, "/mnt", "--ro-bind", TOP / "cluster", "/opt"]
        command += ["--ro-bind", self.site.folder / "hosts", "/etc/hosts", "--tmpfs", "/tmp"]
        env = {f"PQIOT_NODE_{n}": f"192.0.2.{n}:{INNER_PORT}" for n in NODES} | env
        env |= dict(PQIOT_KEYS="/mnt/keys/server", PQIOT_INNER_KEYS="/mnt/inner")
        env |= dict(HOME="/mnt", LC_ALL="C.UTF-8", PATH="/usr/lib/rabbitmq/bin:/usr/sbin:/usr/bin")
        settings = [word for pair in env.items() for word in ("--setenv", *pair)]
        return [*command, "--chdir", "/mnt", "--clearenv", *settings]

    def node_of(self, client):
        """Returns the node that last accepted a matching client id. Lines start with their time."""
        pattern = re.compile(f"^.*Accepted MQTT.*ID {client}", re.M)
        lines = wait_for(
            lambda: {line: node for node in self.nodes for line in pattern.findall(node.log())}
        )
        return lines[max(lines)]

    def client(self, program, name, client_id, user=None):
        """Returns a command line of Mosquitto's for the member whose files have that name."""
        command = mosquitto_client(program, self.port, getattr(self.files, name))
        command += ["-u", user or USERS.get(name, name), "-P", PASSWORD]
        return [*command, "-i", client_id] if client_id else command

    def issue(self, name, subject):
        """Makes a member's files with the site's CA, and adds them to `files` under that name."""
        folder, ca = self.site.folder / f"{name}-files", self.site.dir
        folder.mkdir()
        shutil.copy(ca / "ca.crt", folder)
        request = "openssl req -x509 -newkey ML-DSA-65 -noenc -keyout client.key -out client.crt"
        request += " -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=clientAuth"
        issuer = ["-CA", ca / "ca.crt", "-CAkey", ca / "ca.key"]
        run(*request.split(), "-subj", subject, *issuer, cwd=folder)
        setattr(self.files, name, folder)


def make_inner_identity(folder):
    """Runs the command that the manual gives."""
    [command] = re.findall("^openssl req .*", (TOP / "docs/field/cluster.md").read_text(), re.M)
    folder.mkdir()
    run(*command.split(), cwd=folder)
    return folder


@pytest.fixture(scope="session")
def broker(pytestconfig, tmp_path_factory):
    root = pytestconfig.getoption("--cluster-root")
    assert root, "run these with `make test-cluster`"
    folder = tmp_path_factory.mktemp("cluster")
    site, files = site_with_bad_certificates(folder)
    cluster = Cluster(root=Path(root), site=site, files=files, port=site.port, password=PASSWORD)
    site.set("broker", f'password = "{PASSWORD}"')
    site.do("write", "broker", folder / "keys")
    cluster.issue("desk", "/CN=pqiot.desk")
    cluster.inner = make_inner_identity(folder / "inner")
    (folder / "password").write_text(f"{PASSWORD}\n")
    hosts = "".join(f"127.0.0.1{n} node-{n}\n" for n in NODES)
    (folder / "hosts").write_text(f"127.0.0.1 localhost\n{hosts}")
    (folder / ".erlang.cookie").write_text("FOR-THIS-TEST")
    (folder / ".erlang.cookie").chmod(0o400)

    cluster.bridge = BRIDGE
    run("ip", "link", "add", "name", BRIDGE, "up", "type", "bridge")
    run("ip", "address", "add", "192.0.2.254/24", "dev", BRIDGE)
    with site:
        cluster.nodes = [Node(cluster, n) for n in NODES]
        for node in cluster.nodes:
            node.start()
        for node in cluster.nodes:
            node.rabbitmq.wait_for_output("completed with")
        run(*cluster.nodes[0].inside(), "rabbitmqctl", "await_online_nodes", 3)
        names = "pqiot.collector pqiot.desk pqiot.subscriber east west roof mast".split()
        run(*cluster.nodes[0].inside(), "/opt/grant", "password", *names)

        inside = cluster.inside(PQIOT_LISTEN=f"127.0.0.1:{site.port}")
        cluster.front = site.program("front", *inside, "haproxy", "-f", "/opt/haproxy.cfg")
        cluster.front.start().wait_until(lambda: is_listening("127.0.0.1", site.port))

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
