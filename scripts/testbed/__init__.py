"""Sites, brokers and gateways on this computer, for the tests, the benchmarks and the demo."""

from .clients import fetch, mosquitto_client, parse_csv, pqiot_options
from .clock import days_from_now, faked_clock
from .gateway import NODES, Gateway, problem_messages
from .process import ProcessError, Program, Programs, repeating, run, wait_for
from .site import Site
from .standalone import Mosquitto, StandaloneGateway

__all__ = [
    "NODES",
    "Gateway",
    "Mosquitto",
    "ProcessError",
    "Program",
    "Programs",
    "Site",
    "StandaloneGateway",
    "days_from_now",
    "faked_clock",
    "fetch",
    "mosquitto_client",
    "parse_csv",
    "pqiot_options",
    "problem_messages",
    "repeating",
    "run",
    "wait_for",
]
