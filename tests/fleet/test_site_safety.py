"""Commands on a site's folder that are killed, held up, mistyped or run on a backup."""

import fcntl
import itertools
import os
import shutil
import subprocess

import pytest

from testbed import NODES, Site, run, wait_for


def assert_usable(site, name):
    """Its key is that of its certificate, which the site lists."""
    files = site.export(name)
    public = run("openssl", "pkey", "-pubout", "-in", files / "client.key").stdout
    certificate = run(
        "openssl", "x509", "-noout", "-pubkey", "-serial", "-in", files / "client.crt"
    )
    assert certificate.stdout.startswith(public)
    assert certificate.stdout.split("serial=")[1].strip() in site.do("list", "--json").stdout


@pytest.mark.parametrize("command", ["renew a b", "revoke a b", "add-gateway c d"])
def test_a_command_that_is_killed_at_any_rename_has_done_all_or_nothing(site, tmp_path, command):
    site.do("add-gateway", "a", "b")
    shutil.copytree(site.dir, tmp_path / "before")
    before, outcomes = site.listed(), set()
    verb, *names = command.split()
    for count in itertools.count(1):
        shutil.rmtree(site.dir), shutil.rmtree(tmp_path / "state", ignore_errors=True)
        shutil.copytree(tmp_path / "before", site.dir)
        kill = ["strace", "-o/dev/null", f"--inject=/^rename:signal=KILL:when={count}"]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
            done = run(*kill, "pqiot", "site", verb, site.dir, *names, status=None)
            after = site.listed()
            changed = {
                after.get((name, "gateway")) != before.get((name, "gateway")) for name in names
            }
            [is_changed] = changed
            outcomes.add(is_changed)
            revoked = run("openssl", "crl", "-noout", "-text", "-in", site.dir / "crl.pem").stdout
            assert revoked.count("Serial Number") == 2 * (is_changed and verb == "revoke")
            for name in (name for name, role in after if role == "gateway"):
                if after[name, "gateway"]["state"] == "valid":
                    shutil.rmtree(site.folder / f"{name}-files", ignore_errors=True)
                    assert_usable(site, name)
        if done.returncode == 0:
            break
        assert done.returncode == -9, done.stderr
    assert outcomes == {False, True} and count > 3


@pytest.mark.parametrize("command", ["list", "list --json", "renew roof", "write roof card"])
def test_a_command_whose_output_is_not_read_holds_up_no_other(site, tmp_path, command):
    site.do("add-gateway", "roof", "stolen")
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    verb, *rest = command.split()
    words = ["pqiot", "site", verb, site.dir, *rest]
    with subprocess.Popen(words, stdout=writer, stderr=writer, cwd=tmp_path) as blocked:
        try:
            wait_for(lambda: run("cat", f"/proc/{blocked.pid}/syscall").stdout.startswith("1 0x1 "))
            site.do("revoke", "stolen", timeout=60)
        finally:
            blocked.kill()
    os.close(reader), os.close(writer)


def test_a_restored_folder_keeps_later_revocations(site, tmp_path):
    site.do("add-gateway", "roof")
    shutil.copytree(site.dir, tmp_path / "backup")
    site.do("add-gateway", "newer")
    gateways = [site.gateway(name) for name in ("roof", "newer")]
    site.do("revoke", "roof", "newer")
    shutil.rmtree(site.dir)
    shutil.copytree(tmp_path / "backup", site.dir)
    assert "revoked again: roof, newer" in site.do("list").stderr
    site.serve()
    assert all("is revoked" in gateway.start().problem() for gateway in gateways)


def test_a_restored_folder_can_revoke_later_certificates(site, tmp_path):
    site.do("add-gateway", "roof")
    shutil.copytree(site.dir, tmp_path / "backup")
    site.do("renew", "roof")
    gateways = [site.gateway(name) for name in ("roof", "newer")]
    shutil.rmtree(site.dir)
    shutil.copytree(tmp_path / "backup", site.dir)
    assert "Certificates revoked: 3." in site.do("revoke", "roof", "newer").stdout
    site.serve()
    assert all("is revoked" in gateway.start().problem() for gateway in gateways)


def test_a_name_in_use_keeps_its_key_unless_it_is_to_be_replaced(site, field, tmp_path):
    site.do("add-gateway", "roof")
    keys, file = site.dir / "gateways/roof/nodes.toml", tmp_path / "nodes.toml"
    file.write_text(NODES)
    site.do("add-node", "roof", "--from", file)
    site.do("add-node", "roof", "--from", file)
    file.write_text(NODES.replace("7", "8"))
    port = ["--port", field.add_node("shed")]
    for command in (
        ["site", "add-node", site.dir, "roof", "--from", file],
        ["site", "add-node", site.dir, "roof", "shed", *port],
        ["node", "provision", "shed", "--dir", keys.parent, *port],
    ):
        before = keys.read_text()
        assert "--replace" in run("pqiot", *command, status=2).stderr
        assert keys.read_text() == before
        run("pqiot", *command, "--replace")
        assert keys.read_text() != before


def test_a_selection_that_can_match_nothing_is_refused(site, tmp_path):
    site.serve()
    gateway = site.gateway("roof").start()
    site.do("add-gateway", "quiet")
    gateway.enqueue(2)
    gateway.drain()
    for source, (options, cause) in itertools.product(
        (site.dir, gateway.folder),
        {
            "--gateway rofo": "there is no gateway rofo; the nearest name is roof",
            "--node Shed": "there is no node Shed; the nearest name is shed",
            "--since 2027-02-01 --until 2027-01-01": "must be later",
        }.items(),
    ):
        out = ["--out", tmp_path / "out.csv"]
        assert cause in run("pqiot", "export", source, *options.split(), *out, status=2).stderr
        assert not (tmp_path / "out.csv").exists()
        assert (
            run("pqiot", "export", source, "--gateway", "roof", "--node", "shed").stdout.count("\n")
            == 3
        )
    assert site.stored("--gateway", "quiet") == []

    for command in (["status"], ["doctor"], ["node", "list"], ["subscribe"]):
        assert "no folder" in run("pqiot", *command, "--dir", tmp_path / "typo", status=2).stderr
        assert "pqiot fleet" in run("pqiot", *command, "--dir", site.dir, status=2).stderr


def test_a_gateway_refuses_a_broker_whose_key_was_revoked(site, tmp_path):
    site.do("add-gateway", "roof")
    site.do("write", "broker", tmp_path / "stolen")
    with Site(tmp_path / "thief", port=site.port) as thief:
        shutil.rmtree(thief.dir)
        shutil.copytree(site.dir, thief.dir)
        thief.serve(XDG_STATE_HOME=tmp_path / "thiefs-state")
        site.do("revoke", "broker", "--stolen")
        # The thief could read the new keys in an order.
        assert "no key for orders" in site.do("push", "broker", status=2).stderr
        gateway = site.gateway("roof").start()
        assert "the broker's certificate is revoked" in gateway.problem()
    site.serve()
    gateway.status(lambda status: status["broker"]["group"])


def test_an_exported_key_has_only_its_seed_which_more_programs_read(site):
    site.do("add-subscriber", "home")
    parsed = run("openssl", "asn1parse", "-in", site.export("home") / "client.key").stdout
    assert "l=  34 prim: OCTET STRING      [HEX DUMP]:8020" in parsed
    assert_usable(site, "home")


def test_a_folder_in_which_a_gateway_has_run_is_not_given_to_another(site):
    site.do("add-gateway", "mast")
    roof = site.gateway("roof").start()
    assert "has been booted as roof" in site.do("write", "mast", roof.folder, status=2).stderr


def test_no_order_is_said_to_wait_that_was_never_sent(site):
    site.gateway("roof")
    for names in ([], ["roof"]):
        assert "order" in site.do("push", *names, "--check", status=2).stderr
