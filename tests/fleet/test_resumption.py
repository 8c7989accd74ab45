"""TLS session resumption, and when it is refused."""

import re
import time
from datetime import datetime

import pytest

from fleet.admission import resumes
from testbed import Site, days_from_now, faked_clock, wait_for


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        site.serve()
        yield site


def handshake_kind(gateway):
    """Delivers one reading in a new gateway process, and returns its kind of handshake."""
    gateway.start().enqueue(1)
    gateway.drain()
    assert gateway.program.stop() == 0
    return re.findall(r"broker: a (\w+)", gateway.program.output())[-1]


def test_a_gateway_resumes_after_a_stop_but_not_with_a_new_certificate_or_a_damaged_ticket(site):
    gateway = site.gateway("roof")
    assert [handshake_kind(gateway) for _ in range(3)] == ["full", "resumed", "resumed"]
    ticket = gateway.folder / "ticket"
    assert ticket.stat().st_mode & 0o777 == 0o600

    site.do("renew", "roof")
    site.gateway("roof")
    assert [handshake_kind(gateway) for _ in range(2)] == ["full", "resumed"]
    ticket.write_bytes(ticket.read_bytes()[:100])
    assert handshake_kind(gateway) == "full"
    gateway.assert_stored_once(site.stored())


def test_a_revoked_certificate_cannot_resume(site):
    gateway = site.gateway("roof")
    assert handshake_kind(gateway) == "full" and (gateway.folder / "ticket").exists()
    site.do("revoke", "roof")
    wait_for(lambda: site.server.output().count("collecting from") == 2)
    assert "is revoked" in gateway.start().problem()


def test_a_ticket_does_not_hide_that_the_clock_is_behind_the_brokers_certificate(site):
    gateway = site.gateway("roof")
    assert handshake_kind(gateway) == "full"
    assert "is not yet valid" in gateway.start(**days_from_now(-400)).problem()


def test_an_expired_certificate_cannot_resume_however_new_its_ticket(site, tmp_path):
    site.do("add-gateway", "brief", "--days", 1, env=faked_clock(FAKETIME=f"-{86400 - 20}"))
    files, saved = site.export("brief"), tmp_path / "session"
    expiry = datetime.fromisoformat(site.listed()["brief", "gateway"]["expires"]).timestamp()
    assert resumes(site.port, files, saved) is False
    time.sleep(max(0, expiry - 8 - time.time()))
    assert resumes(site.port, files, saved) is True
    time.sleep(expiry + 1 - time.time())
    assert resumes(site.port, files, saved) is None
