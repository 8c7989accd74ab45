"""Whom the node refuses, and who refuses the node."""

from m4.rig import Rig, codes, member, wait_for_readings
from testbed import Site, mosquitto_client, run, wait_for


def plain_broker(site, groups):
    """Starts a Mosquitto with the site's certificates, which accepts only `groups`."""
    (site.folder / "openssl.cnf").write_text(
        "openssl_conf = init\n[init]\nssl_conf = ssl\n[ssl]\nsystem_default = policy\n"
        f"[policy]\nGroups = {groups}\n"
    )
    (site.folder / "mosquitto.conf").write_text(
        f"user root\nallow_anonymous true\nlistener {site.port} 127.0.0.1\n"
        "cafile site/ca.crt\ncertfile site/broker/server.crt\nkeyfile site/broker/server.key\n"
    )
    broker = site.program(groups, "mosquitto", "-c", "mosquitto.conf", cwd=site.folder)
    return broker.start(OPENSSL_CONF="openssl.cnf").wait_for_output(" running")


def test_a_broker_of_another_ca_is_refused(site, tmp_path):
    with Site(tmp_path / "other") as other:
        identity = other.m4_node("barn")
    site.serve()
    with Rig(site, identity) as rig:
        rig.wait_for_log("barn cannot connect: the broker's certificate is from another CA")
    assert site.stored() == []


def test_a_broker_of_another_name_is_refused(site):
    identity = site.m4_node("barn")
    plain_broker(site, "X25519MLKEM768")
    (site.dir / "m4-nodes/barn/pqiot.toml").write_text('[broker]\nhost = "elsewhere.example"\n')
    assert "would refuse the broker" in site.do("write", "barn", identity, status=2).stderr
    site.do("renew", "broker", "--host", "elsewhere.example")
    site.do("write", "barn", identity)
    with Rig(site, identity) as rig:
        # The gateway has led it to its own broker all the same.
        rig.wait_for_log("barn cannot connect: the broker's certificate is for another name")


def test_a_message_that_is_too_large_ends_only_the_connection(site):
    plain_broker(site, "X25519MLKEM768")
    with Rig(site) as rig:
        client = mosquitto_client("mosquitto_pub", site.port, site.export("roof"))
        run(*client, "-r", "-q", 1, "-t", "pqiot/barn/ack", "-m", "x" * 16_000)
        wait_for(lambda: rig.cable.from_node.count(b"a message that is too large") >= 2)
        assert b"restarted" not in rig.cable.from_node


def test_a_broker_with_only_classical_groups_is_refused(site):
    broker = plain_broker(site, "X25519:P-256")
    with Rig(site) as rig:
        rig.wait_for_log("barn cannot connect: the broker lacks the node's post-quantum group")
        wait_for(lambda: rig.cable.from_node.count(b"the broker lacks") >= 3)
        assert "as barn" not in broker.output()
        broker.stop()
        # This one also sends the root after its own certificate.
        plain_broker(site, "X25519:X25519MLKEM768")
        rig.wait_for_log("barn is connected")


def test_a_broker_with_a_revoked_certificate_is_refused(site):
    plain_broker(site, "X25519MLKEM768")
    site.do("renew", "broker")
    site.do("revoke", "broker", "--old")
    with Rig(site) as rig:
        rig.wait_for_log("barn cannot connect: the broker's certificate is revoked")


def test_a_revoked_node_is_refused_until_it_is_renewed(site):
    site.serve()
    with Rig(site) as rig:
        wait_for_readings(site, 1)
        site.do("revoke", "barn")
        rig.wait_for_log("barn cannot connect: the node's certificate is revoked")
        assert (member(site)["state"], codes(member(site))) == ("revoked", set())
        rig.node.program.stop()
        rig.gateway.stop()

    assert "renew" in site.do("write", "barn", site.folder / "barn.hex", status=2).stderr
    site.do("renew", "barn")
    with Rig(site) as rig:
        rig.wait_for_more_readings()
        assert member(site)["state"] == "online"


def test_a_node_with_a_damaged_identity_says_so(site):
    identity = site.m4_node("barn")
    lines = identity.read_text().splitlines(keepends=True)
    identity.write_text("".join(lines[:400] + lines[401:]))
    with Rig(site, identity) as rig:
        rig.wait_for_log("its identity is damaged; flash the file that `pqiot site write` makes")
