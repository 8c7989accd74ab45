"""The client ids of gateways on someone else's broker."""

import re
import shutil
from pathlib import Path

import pytest

from testbed import Gateway, Programs, run
from testbed.standalone import Mosquitto


@pytest.fixture
def programs(tmp_path):
    with Programs(tmp_path) as programs:
        yield programs


def start_broker(programs, configuration=None):
    broker, file = Mosquitto(programs, "X25519MLKEM768"), programs.folder / "mosquitto.conf"
    if configuration:
        file.write_text(file.read_text().split("require_certificate")[0] + configuration)
    broker.start()
    return broker


def start_gateway(
    programs, broker, name, settings="", files=("ca.crt", "client.crt", "client.key")
):
    folder = programs.folder / name
    (folder / "broker").mkdir(parents=True)
    for file in files:
        shutil.copy(broker.keys / file, folder / "broker")
    (folder / "pqiot.toml").write_text(
        f'radio.port = "/no/bridge"\nbroker.host = "127.0.0.1"\nbroker.port = {broker.port}\n'
        f"broker.collector = false\n{settings}"
    )
    return Gateway(programs, folder).start()


def accepted_ids(broker, count):
    broker.program.wait_for_output("New client connected", count)
    return re.findall(r"New client connected from \S+ as (\S+)", broker.program.output())


@pytest.mark.parametrize("login", ["certificate", "password"])
def test_gateways_with_the_default_name_and_one_login_have_constant_ids_that_differ(
    programs, login
):
    if login == "password":
        run("mosquitto_passwd", "-b", "-c", programs.folder / "passwords", "ann", "secret")
        broker = start_broker(programs, "password_file passwords\n")
        options = "broker.username = 'ann'\nbroker.password = 'secret'", ["ca.crt"]
    else:
        broker, options = start_broker(programs), ()
    first = start_gateway(programs, broker, "first", *options)
    accepted_ids(broker, 1)
    start_gateway(programs, broker, "second", *options)
    one, other = accepted_ids(broker, 2)
    assert one != other
    first.stop()
    first.start()
    assert accepted_ids(broker, 3) == [one, other, one]
    assert "already connected" not in broker.program.output()


def test_a_named_gateway_has_its_plain_id_and_the_setting_prevails(programs):
    broker = start_broker(programs)
    start_gateway(programs, broker, "named", "gateway.name = 'roof'")
    start_gateway(programs, broker, "set", "broker.client_id = 'plant7'")
    assert sorted(accepted_ids(broker, 2)) == ["plant7", "pqiot-gateway-roof"]


def test_a_broker_that_allows_only_the_plain_id_gets_it(programs):
    """The dynamic security plugin ties an account to one client id, as a cloud's policy does."""
    accounts = programs.folder / "accounts.json"
    run("mosquitto_ctrl", "dynsec", "init", accounts, "ann", "secret")
    user = '"username":'
    accounts.write_text(
        accounts.read_text().replace(user, f'"clientid": "pqiot-gateway-pqiot", {user}')
    )
    [plugin] = Path("/usr/lib").glob("*/mosquitto_dynamic_security.so")
    broker = start_broker(programs, f"plugin {plugin}\nplugin_opt_config_file {accounts}\n")
    login = "broker.username = 'ann'\nbroker.password = 'secret'"
    gateway = start_gateway(programs, broker, "gateway", login, ["ca.crt"])
    gateway.program.wait_for_output("set [broker] client_id")
    assert accepted_ids(broker, 1)[0] == "pqiot-gateway-pqiot"


def test_a_site_gives_a_client_id_to_one_gateway_only(site):
    site.do("add-gateway", "roof")
    site.set("broker", "client_id = 'same'")
    refused = site.do("write", "roof", site.folder / "roof", status=2)
    assert "disconnect each other" in refused.stderr
