"""`pqiot site`: the folder and its certificates."""

import json
import subprocess
from datetime import datetime, timezone

import pytest

from emulator import Field
from field.simulation import epoch_and_sequence
from testbed import Site, days_from_now, run, wait_for


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def verify(site, files):
    trust = ["-CAfile", site.dir / "ca.crt", "-CRLfile", site.dir / "crl.pem", "-crl_check"]
    strictly = "-x509_strict -purpose sslclient".split()
    done = run("openssl", "verify", *trust, *strictly, files / "client.crt", status=None)
    return done.stdout + done.stderr


def test_lifetimes_are_as_documented_and_the_crl_lasts_as_long_as_the_ca(site):
    site.do("add-gateway", "roof")
    site.do("add-subscriber", "admin")
    site.do("add-subscriber", "forever", "--days", 99999)
    now = datetime.now(timezone.utc)
    days = {
        key: round((datetime.fromisoformat(member["expires"]) - now).total_seconds() / 86400)
        for key, member in site.listed().items()
    }
    assert days == {
        ("ca", "authority"): 10950,
        ("crl", "revocations"): 10950,
        ("signing", "signing"): 10950,
        ("broker", "broker"): 3650,
        ("broker", "collector"): 3650,
        ("roof", "gateway"): 3650,
        ("admin", "subscriber"): 730,
        ("forever", "subscriber"): 10950,
    }
    end = run("openssl", "x509", "-in", site.dir / "ca.crt", "-noout", "-enddate").stdout
    update = run("openssl", "crl", "-in", site.dir / "crl.pem", "-noout", "-nextupdate").stdout
    assert end.split("=")[1] == update.split("=")[1]
    assert "expires soon" in site.do("list", env=days_from_now(700)).stdout


@pytest.mark.parametrize(
    "options, named", [([], "ML-DSA-65"), (["--signature", "ecdsa-p256"], "ecdsa-with-SHA256")]
)
def test_the_chosen_signature_is_used_and_the_keys_are_private(tmp_path, options, named):
    site = Site(tmp_path, *options)
    site.do("add-gateway", "roof")
    files = site.export("roof")
    assert sorted(path.name for path in files.iterdir()) == ["ca.crt", "client.crt", "client.key"]
    assert verify(site, files).endswith(": OK\n")
    assert (
        f"Algorithm: {named}" in run("openssl", "x509", "-text", "-in", files / "client.crt").stdout
    )
    for path in [site.dir, *tmp_path.rglob("*.key")]:
        assert path.stat().st_mode & 0o077 == 0, path


def test_the_cas_key_and_the_signing_key_never_leave_the_site_folder(site, tmp_path):
    site.do("add-gateway", "roof")
    for name in ("roof", "broker"):
        site.do("write", name, tmp_path / "out" / name)
    site.do("export", "roof", "--out", tmp_path / "out/files")
    site.serve()
    exported = [*contents(tmp_path / "out").values(), *contents(site.dir / "data").values()]
    keys = {(site.dir / name).read_bytes().splitlines()[2] for name in ("ca.key", "signing.key")}
    assert len(keys) == 2 and not any(key in file for key in keys for file in exported)


def test_twenty_gateways_get_their_own_names_and_networks(site, tmp_path):
    names = [f"roof-{n}" for n in range(1, 21)]
    site.do("add-gateway", *names)
    assigned = []
    for name in names:
        site.do("write", name, tmp_path / name)
        settings = run("pqiot", "config", "check", "--json", tmp_path / name / "pqiot.toml").stdout
        settings = json.loads(settings)
        assigned.append((settings["gateway"]["name"], settings["radio"]["network"]))
        assert (settings["broker"]["host"], settings["broker"]["port"]) == ("127.0.0.1", site.port)
    assert assigned == list(zip(names, range(1, 21)))


def test_concurrent_commands_lose_no_member(site):
    command = ["pqiot", "site", "add-gateway", site.dir]
    running = [subprocess.Popen([*command, f"g{n}"], stdout=subprocess.DEVNULL) for n in range(8)]
    assert [process.wait() for process in running] == [0] * 8
    assert {member["network"] for member in site.listed().values()} == {None, *range(1, 9)}


@pytest.fixture(scope="module")
def read_only_site(tmp_path_factory):
    """A site with a gateway and a subscriber, shared by tests that must not change it."""
    site = Site(tmp_path_factory.mktemp("a site"))
    site.do("add-gateway", "roof")
    site.do("add-subscriber", "admin")
    return site


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("init --host other", "never overwritten"),
        ("add-gateway new ROOF", "has a member ROOF already"),
        ("add-gateway new new", "named twice"),
        ("add-gateway new ../up", "inner hyphens"),
        ("add-gateway pqiot.collector", "inner hyphens"),
        ("add-subscriber broker", "already"),
        ("revoke roof rof", "the nearest name is roof"),
        ("revoke broker", "site renew DIR broker"),
        ("renew roof --host x", "only the broker"),
        ("renew broker --host mqtts://x", "write: --host x"),
        ("add-node admin shed", "not a gateway"),
        ("write admin out", "site export"),
        ("write roof missing.img", "there is no image"),
        ("write roof /dev/null", "neither a file nor a folder"),
        ("write roof site", "other keys"),
        ("write roof .", "other keys"),
        ("write roof site/gateways", "other keys"),
        ("export broker --out out", "no client"),
        ("export admin --out site/gateways/roof", "never overwritten"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(read_only_site, arguments, cause):
    site = read_only_site
    before = contents(site.folder)
    assert cause in site.do(*arguments.split(), cwd=site.folder, status=2).stderr
    assert contents(site.folder) == before


@pytest.mark.parametrize(
    "options, cause",
    [("--host a:1", "--port 1"), ("--host a --signature ML-KEM-768", "cannot sign")],
)
def test_a_bad_init_makes_nothing(tmp_path, options, cause):
    assert cause in run("pqiot", "site", "init", tmp_path / "s", *options.split(), status=2).stderr
    assert "site init" in run("pqiot", "site", "list", tmp_path / "s", status=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_newer_site_json_or_a_mistake_in_the_settings_is_named(site, tmp_path):
    site.do("add-gateway", "roof")
    site.set("radio", "channel = 900")
    assert "pqiot.toml, line" in site.do("write", "roof", tmp_path / "out", status=2).stderr
    assert "revoked: 1" in site.do("revoke", "roof").stdout, (
        "bad settings must not block a revocation"
    )
    site_json = site.dir / "site.json"
    site_json.write_text(site_json.read_text().replace('"version": 1', '"version": 3'))
    assert "newer pqiot" in site.do("list", status=2).stderr


def test_a_renewed_certificate_works_until_it_is_revoked(site):
    site.do("add-gateway", "roof")
    old = site.export("roof").rename(site.folder / "old")
    site.do("renew", "roof")
    new = site.export("roof")
    assert "renewed, still valid" in site.do("list").stdout
    assert ": OK" in verify(site, old) and ": OK" in verify(site, new)
    site.do("revoke", "--old", "roof")
    assert "revoked" in verify(site, old) and ": OK" in verify(site, new)
    site.do("revoke", "roof")
    assert "revoked" in verify(site, new) and site.listed()["roof", "gateway"]["state"] == "revoked"


def test_a_dead_gateway_is_replaced_without_touching_its_node(site):
    with Field(site.folder / "ports") as field:
        site.set("radio", f'port = "{field.add_bridge()}"')
        site.do("add-gateway", "other", "roof")
        site.do("add-node", "roof", "shed", "--interval", 5, "--port", field.add_node("shed"))
        assert site.listed()["roof", "gateway"]["nodes"] == ["shed"]
        field.do("climate shed -4 70")
        site.serve()
        for card in ("first", "second"):
            before = len(site.stored())
            site.do("write", "roof", site.folder / card)
            gateway = site.program(card, "pqiot", "gateway", "--dir", site.folder / card).start()
            wait_for(lambda n=before: len(site.stored()) > n + 1)
            gateway.stop()
            site.do("revoke", "roof")
            site.do("renew", "roof")
    rows = site.stored()
    assert (
        len({row["id"] for row in rows}) == len(rows)
        and len({epoch_and_sequence(row)[0] for row in rows}) == 1
    )
    assert (rows[-1]["gateway"], rows[-1]["node"], rows[-1]["temperature_c"]) == (
        "roof",
        "shed",
        "-4.0",
    )
