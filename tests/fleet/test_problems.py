"""One list of problems, in the status, the doctor, the command, the page and the metrics."""

import json
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import bundles
from fleet import views
from fleet.sandboxed import SandboxedGateway
from support import TOP
from testbed import fetch, problem_messages, run, wait_for

SUPPLY = "sys/class/hwmon/hwmon0"


def codes(problems):
    return sorted(each["code"] for each in problems if each["code"])


def test_each_gateways_fault_is_shown_everywhere_until_it_is_mended(site, field, browser, tmp_path):
    site.serve()
    site.do("add-gateway", "ageing", "--days", 30)
    names = "ageing gone late nodes unplugged".split()
    plain = {name: site.gateway(name, field.add_bridge(name)) for name in names}
    rolled_back = SandboxedGateway(site, "rolled-back", field.add_bridge("rolled-back"))
    weak = SandboxedGateway(site, "weak", field.add_bridge("weak"))
    for node in ("flat", "wet"):
        site.do("add-node", "nodes", node, "--port", field.add_node(node), "--interval", 5)
    site.do("write", "nodes", plain["nodes"].folder)
    field.do("unplug unplugged", "fault wet absent")
    weak.write(f"{SUPPLY}/name", "rpi_volt\n")
    weak.write(f"{SUPPLY}/in0_lcrit_alarm", "1\n")

    for name in set(names) - {"late"}:
        plain[name].start()
    weak.power_on()
    rolled_back.power_on().wait_until_connected()
    rolled_back.push(*rolled_back.sign(bundles.small(tmp_path, "rpi3"), "bad"), "--wait", 0)
    rolled_back.wait_for_systemctl("reboot")
    rolled_back.pqiot("device", "bootloader", "set-state", "B", "bad")
    rolled_back.power_on()
    plain["nodes"].status(lambda status: all(node["received"] for node in status["nodes"]))
    field.do("power flat off")
    plain["gone"].status(lambda status: status["broker"]["group"])
    plain["gone"].stop()
    site.do("push", "gone", "--wait", 0)

    expected = [
        ("ageing", "certificate-expiring"),
        ("gone", "gateway-offline"),
        ("gone", "order-waiting"),
        ("late", "gateway-never-seen"),
        ("nodes", "node-fault"),
        ("nodes", "node-overdue"),
        ("rolled-back", "update-rolled-back"),
        ("unplugged", "bridge-missing"),
        ("weak", "undervoltage"),
    ]
    views.wait_for_problems(site, expected)
    assert views.in_page(site, browser) == views.in_metrics(site) == expected
    assert views.in_command(site, "--broker", f"127.0.0.1:{site.port}") == expected
    printed = run("pqiot", "fleet", site.dir, status=1).stdout
    assert all(re.search(rf" {name}: .*\[{code}", printed) for name, code in expected)
    report = views.report(site)
    assert {each["node"] for each in report["nodes"]["problems"]} == {"flat", "wet"}
    assert report["weak"]["release"] == "1.0+running"
    online = [(name, plain[name]) for name in ("ageing", "nodes", "unplugged")]
    for name, gateway in [*online, ("rolled-back", rolled_back), ("weak", weak)]:
        listed = report[name]["problems"]
        assert gateway.status()["problem_details"] == listed
        checks = json.loads(gateway.pqiot("doctor", "--json", status=None).stdout)
        assert codes(checks) == codes(listed)
        assert all(each["message"] in gateway.pqiot("status").stdout for each in listed)
    subprocess.run(
        ["promtool", "check", "metrics"],
        input=fetch(f"http://{site.page}/metrics").encode(),
        check=True,
    )

    site.do("renew", "ageing")
    plain["ageing"].stop()
    for name in ("ageing", "gone", "late"):
        site.do("write", name, plain[name].folder)
        plain[name].start()
    field.do("plug unplugged", "fault wet none", "power flat on")
    assert rolled_back.push()[0] == "applied"
    weak.write(f"{SUPPLY}/in0_lcrit_alarm", "0\n")
    weak.power_on()
    views.wait_for_problems(site, [])
    assert views.in_page(site, browser) == views.in_metrics(site) == []
    assert "There are no problems" in run("pqiot", "fleet", site.dir).stdout


def test_a_full_disk_of_the_collector_is_named_on_both_sides_and_costs_no_reading(site):
    data = site.dir / "data"
    data.mkdir(exist_ok=True)
    script = 'mount -t tmpfs -o size=8m none "$0/data" && exec pqiot site serve "$0" "$@"'
    where = ["--listen", f"127.0.0.1:{site.port}", "--page", site.page]
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, site.dir, *where]
    server = site.program("serve", *unshare).start().wait_for_output("collecting from")
    disk = Path(f"/proc/{server.process.pid}/root{data}")
    gateway = site.gateway("roof").start()
    gateway.enqueue(10)
    gateway.drain()

    def brokers_problems():
        return [code for device, code in views.in_metrics(site) if device == "broker"]

    (disk / "most").write_bytes(bytes(7 << 20))
    wait_for(lambda: brokers_problems() == ["disk-filling"], backoff=True)
    with suppress(OSError):
        (disk / "rest").write_bytes(bytes(1 << 20))
    gateway.enqueue(2800)
    status = gateway.status(lambda status: "cannot store" in str(status["problems"]))
    assert "full" in problem_messages(status)[0] and "collector = false" not in str(status)
    assert brokers_problems() == ["disk-full"]
    assert ("broker", "disk-full") in views.in_command(site)

    (disk / "most").unlink()
    gateway.drain()
    gateway.status(lambda status: not problem_messages(status))
    wait_for(lambda: not brokers_problems(), backoff=True)
    rows = fetch(f"http://{site.page}/readings.csv").splitlines()[1:]
    assert sorted(row.rsplit(",", 1)[1] for row in rows) == sorted(gateway.ids)


def test_a_site_whose_broker_is_down_blames_no_gateway(site):
    site.do("add-gateway", "roof")
    assert views.in_command(site) == [("broker", "broker-unreachable")]
    assert views.report(site)["roof"]["state"] == "unknown"
    site.serve()
    assert views.in_command(site) == [("roof", "gateway-never-seen")]
    site.do("revoke", "roof")
    assert views.in_command(site) == []
    assert "there is no" in run("pqiot", "fleet", site.folder / "typo", status=2).stderr


def test_an_images_own_problems_reach_the_fleet(site):
    gateway = SandboxedGateway(site)
    gateway.write("failed-units", "pqiot-web.service loaded failed failed Serve\n")
    (gateway.path / "run/systemd/timesync/synchronized").unlink()
    gateway.power_on()
    own = ["bridge-missing", "broker-unreachable", "clock-unset", "service-failed"]
    gateway.status(lambda status: codes(status["problem_details"]) == own)

    site.serve()
    gateway.write("card/pqiot.toml", "[radio]\nchannel = 'x'\n")
    gateway.power_on()
    lasting = ["bridge-missing", "service-failed", "settings-invalid"]
    views.wait_for_problems(site, [("roof", code) for code in lasting])


def test_the_alert_rules_pass_their_tests_and_use_only_metrics_that_exist(site):
    run("promtool", "check", "rules", TOP / "monitoring/alerts.yml")
    run("promtool", "test", "rules", TOP / "monitoring/alerts_test.yml")
    site.serve()
    served = set(re.findall(r"# TYPE (\w+)", fetch(f"http://{site.page}/metrics")))
    for file, relation in (
        ("monitoring/alerts.yml", set.issubset),
        ("docs/field/fleet.md", set.__eq__),
    ):
        assert relation(set(re.findall(r"pqiot_\w+", (TOP / file).read_text())), served), file


def test_the_manuals_query_for_grafana_leaves_a_gap_for_a_dead_node(tmp_path):
    [query] = re.findall("```promql(.*?)```", (TOP / "docs/field/fleet.md").read_text(), re.S)
    value = 'pqiot_reading{gateway="roof",node="shed",quantity="temperature_c"}'
    measured = 'pqiot_reading_timestamp_seconds{gateway="roof",node="shed"}'
    series = [{"series": value, "values": "21x30"}, {"series": measured, "values": "0x30"}]
    checks = [
        {"expr": query, "eval_time": "9m", "exp_samples": [{"labels": value, "value": 21}]},
        {"expr": query, "eval_time": "11m", "exp_samples": []},
    ]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "test.yml").write_text(json.dumps({"tests": [test]}))
    assert "SUCCESS" in run("promtool", "test", "rules", tmp_path / "test.yml").stdout


def test_a_subscribers_certificate_is_a_problem_until_the_old_one_is_revoked(site):
    site.serve()
    site.do("add-subscriber", "laptop", "--days", 5)
    site.do("renew", "laptop")
    assert views.in_command(site) == [("broker", "certificate-expiring")]
    site.do("revoke", "laptop", "--old")
    assert views.in_command(site) == []
