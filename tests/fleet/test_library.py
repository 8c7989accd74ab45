"""`[broker] implementation`."""

import pytest

from testbed import Site, run


@pytest.mark.parametrize("library", ["openssl", "liboqs"])
def test_the_setting_chooses_the_library_at_both_ends(tmp_path, library):
    with Site(tmp_path) as site:
        if library != "openssl":
            site.set("broker", f'implementation = "{library}"')
        site.serve()
        gateway, calls = site.gateway("roof"), tmp_path / "calls"
        callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={calls}"]
        gateway.program.command[:0] = callgrind
        gateway.start().enqueue(3)
        gateway.drain()
        gateway.program.stop()
        gateway.assert_stored_once(site.stored())

        called = calls.read_text()
        symbols = [
            "OQS_KEM_ml_kem_768_decaps",
            "OQS_SIG_ml_dsa_65_sign",
            "OQS_SIG_ml_dsa_65_verify",
        ]
        assert [symbol in called for symbol in symbols] == [library == "liboqs"] * 3
        mosquitto = site.mosquitto_pid()
        assert ("/pqiot.so" in run("cat", f"/proc/{mosquitto}/maps").stdout) == (
            library == "liboqs"
        )
