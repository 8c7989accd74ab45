"""Reading the recorded samples, and comparing what pqiot makes of them."""

import json
import re
from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
NODE_KEY = bytes(range(16))
KEY_ID = "0dfdeca85113a907"  # of NODE_KEY
ORDER_KEY = bytes(range(32))
NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def load_json(name):
    return json.loads((SAMPLES / name).read_text())


def lines(name):
    return (SAMPLES / name).read_text().splitlines()


def labelled_hex(name):
    """Reads a sample in which each line is a label and bytes in hexadecimal."""
    return {label: bytes.fromhex(data) for label, data in map(str.split, lines(name))}


def reading(name, time, temperature, humidity, fault=None, supply=4.218):
    """Returns a reading of the recorded node as pqiot prints it. `name` is EPOCH-SEQUENCE."""
    return {
        "id": f"{KEY_ID}-{name}",
        "gateway": "roof",
        "node": "shed",
        "time": time and f"2026-12-31T{time}Z",
        "temperature_c": temperature,
        "humidity_percent": humidity,
        "fault": fault,
        "supply_v": supply,
        "rssi_dbm": -75,
    }


def restricted(actual, expected):
    """Returns `actual` without the keys that `expected` lacks, at any depth.

    A later release may print more keys than the released one, and that is no failure."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: restricted(actual[key], expected[key]) for key in expected if key in actual}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return [restricted(*pair) for pair in zip(actual, expected)]
    return actual


def assert_includes(actual, expected):
    assert restricted(actual, expected) == expected


def numeric(row):
    """Returns a CSV row with its numbers as floats."""
    return {key: float(text) if NUMBER.fullmatch(text) else text for key, text in row.items()}
