"""What an order does on a gateway, and what `pqiot site push` then says."""

import json
import shutil

import pytest

from fleet.sandboxed import SandboxedGateway
from testbed import NODES, mosquitto_client, run, wait_for


@pytest.fixture
def gateway(site):
    site.serve()
    return SandboxedGateway(site)


def add_node(site, text=NODES, *options, **run_options):
    (site.folder / "nodes.toml").write_text(text)
    return site.do(
        "add-node", "roof", "--from", site.folder / "nodes.toml", *options, **run_options
    )


def test_a_setting_that_nodes_keep_is_partial_until_they_are_provisioned_again(site, gateway):
    add_node(site)
    assert gateway.power_on().push()[0] == "applied"
    gateway.configure("interval = 300")
    for _ in range(2):
        outcome, detail = gateway.push(status=1)
        assert outcome == "partial" and "keep their [radio] interval" in detail and "shed" in detail
    add_node(site, NODES.replace("7", "8"), "--replace")
    assert gateway.push()[0] == "applied"


def test_so_it_is_for_a_node_that_comes_in_the_same_order(site, gateway, field):
    gateway.power_on()
    site.do("add-node", "roof", "shed", "--port", field.add_node("shed"))
    gateway.configure("interval = 300")
    outcome, detail = gateway.push(status=1)
    assert outcome == "partial" and "keep their [radio] interval" in detail


def test_new_benchmark_settings_start_the_benchmark(gateway):
    gateway.configure("power = 3")
    gateway.power_on().push()
    assert "pqiot-benchmark" not in gateway.read("run/systemctl.log")
    gateway.configure('[benchmark]\nprofile = "quick"')
    assert gateway.push()[0] == "applied"
    assert "restart --no-block pqiot-benchmark" in gateway.read("run/systemctl.log")


def test_the_site_refuses_a_channel_that_its_nodes_were_not_given(site, gateway):
    add_node(site)
    gateway.power_on().push()
    gateway.configure("channel = 3")
    for command in (["push", "roof"], ["write", "roof", site.folder / "spare"]):
        refusal = site.do(*command, status=2).stderr
        assert "would not hear" in refusal and "shed" in refusal
    assert gateway.push("--allow-radio-change")[0] == gateway.push()[0] == "applied"
    assert "channel = 3" in gateway.read("run/pqiot/gateway.toml")


def test_provisioning_one_node_again_does_not_move_the_others(site, gateway, field):
    site.do("add-node", "roof", "barn", "--port", field.add_node("barn"), "--address", 2)
    add_node(site)
    gateway.configure("channel = 3")
    site.do("add-node", "roof", "barn", "--port", field.ports / "barn", "--replace")
    gateway.settings.write_text(gateway.settings.read_text().replace("channel = 3", "channel = 0"))
    refusal = site.do("push", "roof", status=2).stderr
    assert "barn" in refusal and "shed" not in refusal


def test_the_gateway_refuses_a_channel_that_would_strand_a_node_of_its_own(gateway):
    gateway.write("card/nodes.toml", NODES)
    gateway.configure("channel = 3")
    outcome, detail = gateway.power_on().push(status=1)
    assert outcome == "failed" and "nothing was changed" in detail and "shed" in detail
    assert "channel = 0" in gateway.read("run/pqiot/gateway.toml")
    gateway.status(lambda status: "its last order is failed" in str(status["problems"]))


def test_an_order_that_loses_the_bridge_is_undone(site, field):
    site.serve()
    gateway = SandboxedGateway(site, bridge=field.add_bridge()).power_on(speed=20)
    gateway.status(lambda status: status["bridge"]["port"] and not status["bridge"]["problem"])
    gateway.settings.write_text(gateway.settings.read_text().replace("ports/bridge", "ports/none"))
    outcome, detail = gateway.push(status=1)
    assert outcome == "undone" and "the bridge in 180 s" in detail
    gateway.status(lambda status: status["bridge"]["port"])


@pytest.mark.parametrize("is_edited", [True, False])
def test_after_a_power_cut_in_a_trial_only_an_edit_of_the_card_stops_the_order(
    site, gateway, is_edited
):
    right, wrong = f"port = {site.port}", "port = 1"
    site.set("wifi", 'ssid = "new"\npassword = "the new password"\ncountry = "DE"')
    gateway.configure(f'[broker]\nhost = "127.0.0.1"\n{wrong}')
    gateway.power_on().push("--wait", 0)
    gateway.wait_for_systemctl("restart pqiot-gateway pqiot-ssh")
    gateway.cut_power()
    card = gateway.read("card/pqiot.toml")
    assert wrong in card and "the new password" not in card
    if is_edited:
        card = card.replace(wrong, right) + "# mended\n"
        gateway.write("card/pqiot.toml", card)

    gateway.power_on(speed=40)
    wait_for(lambda: gateway.push("--check", status=1)[0] == "undone", backoff=True)
    if is_edited:
        assert "edited" in gateway.push("--check", status=1)[1]
        assert gateway.read("card/pqiot.toml") == card
        assert "the new password" in gateway.read("identity/pqiot.toml")
    else:
        assert "did not reach the broker" in gateway.push("--check", status=1)[1]
        assert right in gateway.read("card/pqiot.toml")


def test_an_edit_that_was_never_applied_is_kept_beside_the_orders_settings(gateway):
    gateway.power_on().write("card/pqiot.toml", gateway.read("card/pqiot.toml") + "# mine\n")
    gateway.configure("power = 3")
    gateway.push()
    assert "# mine" in gateway.read("card/pqiot.toml.edited")


def test_a_device_refuses_to_undo_a_revocation_and_gives_it_back_to_the_site(
    site, gateway, tmp_path
):
    site.do("add-gateway", "stolen")
    shutil.copytree(site.dir, tmp_path / "backup", ignore=shutil.ignore_patterns("data"))
    site.do("revoke", "stolen")
    gateway.power_on().push()

    def on_another_computer(command, *options, status=0):
        env = {"XDG_STATE_HOME": tmp_path / "other-state"}
        done = run("pqiot", "site", command, tmp_path / "backup", *options, env=env, status=status)
        return done.stdout + done.stderr

    key = json.loads((site.dir / "gateways/roof/order.key").read_text())
    wait_for(lambda: int(run("date", "+%s").stdout) > key["sequence"])
    on_another_computer("write", "roof", gateway.path / "card")
    gateway.power_on()
    assert gateway.read("identity/gateway/broker/crl.pem") == (site.dir / "crl.pem").read_text()
    refusal = on_another_computer("push", "roof", status=1)
    assert "would undo 1 revocations" in refusal and "revoked again: stolen" in refusal
    assert "applied" in on_another_computer("push", "roof")
    assert "revoked" in on_another_computer("list")


def test_the_doctor_the_log_and_a_restart_come_through_the_broker(site, gateway):
    gateway.power_on().wait_until_connected()
    checks = json.loads(site.do("doctor", "roof", "--json", status=1).stdout)
    assert [check["code"] for check in checks if check["code"]] == ["bridge-missing"]

    with (gateway.path / "run/journal").open("a") as journal:
        journal.write("".join(f"t pqiot[1]: line {n}\x1b[2J\n" for n in range(5)))
    assert site.do("log", "roof", "--lines", 1).stdout == "t pqiot[1]: line 4 [2J\n"

    listen = [*mosquitto_client("mosquitto_sub", site.port, site.export("roof")), "-d", "-F", "%x"]
    tap = site.program("tap", "stdbuf", "-oL", *listen, "-t", "pqiot/roof/request").start()
    tap.wait_for_output("SUBACK")
    assert "roof restarts" in site.do("restart", "roof").stdout
    gateway.wait_for_systemctl("reboot")
    gateway.power_on().wait_until_connected()
    warnings = site.do("log", "roof", "--warnings").stdout
    assert warnings.count("has booted") == 2 and "line 0" in warnings

    restart = next(line for line in tap.lines() if len(line) > 1000)
    gateway.write("run/replayed", bytes.fromhex(restart))
    (gateway.path / "run/replayed").rename(gateway.path / "run/pqiot-gateway/request")
    gateway.system.wait_for_output("a request is refused: it is no newer")
    gateway.cut_power()
    assert "has not answered" in site.do("doctor", "roof", "--wait", 1, status=1).stderr
