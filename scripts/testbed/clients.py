"""Command lines of MQTT clients, and readers for what the collector serves and exports."""

import csv
import io
import urllib.request
from pathlib import Path


def mosquitto_client(program: str, port: int, files: Path, identity: bool = True) -> list[object]:
    """Returns a command line for mosquitto_pub or mosquitto_sub, without the topic.

    `files` holds ca.crt and, unless `identity` is false, client.crt and client.key."""
    words = [program, "-V", 5, "-q", 1, "-h", "127.0.0.1", "-p", port, "--cafile", files / "ca.crt"]
    return [*words, *_identity(files)] if identity else words


def pqiot_options(port: int, files: Path, host: str = "127.0.0.1") -> list[object]:
    """Returns the options with which a pqiot command connects to a broker."""
    return ["--broker", f"{host}:{port}", "--ca-file", files / "ca.crt", *_identity(files)]


def _identity(files: Path) -> list[object]:
    return ["--cert", files / "client.crt", "--key", files / "client.key"]


def parse_csv(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text, newline="")))


def fetch(url: str, **headers: str) -> str:
    """Gets a page directly, ignoring any proxy that the environment names."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers=headers), timeout=60) as response:
        return str(response.read().decode())
