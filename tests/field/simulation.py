"""Helpers for the simulated field: provisioning nodes, and reading the simulator's events."""

import json
import struct
from collections import namedtuple

from testbed import run, wait_for

Header = namedtuple("Header", "to sender id flags epoch counter sequence")


def header(frame):
    return Header(*struct.unpack_from("<4B3I", bytes.fromhex(frame["hex"])))


def events(field, kind, board=None):
    return [it for it in field.events if it["event"] == kind and board in (None, it["board"])]


def acknowledged(field, bridge):
    """Every (address, epoch, sequence) that the bridge ever sent an acknowledgement for."""
    answers = map(header, events(field, "frame", bridge))
    return {(it.to, it.epoch, it.sequence) for it in answers}


def report(field, board):
    field.do(f"report {board}")
    return events(field, "report", board)[-1]


def provision(field, board, folder, *options, name=None, **how):
    """Leaves time running at the pace of the clock on the wall."""
    field.do("speed 1")
    where = ["--dir", folder, "--port", field.ports / board]
    return run("pqiot", "node", "provision", name or board, *where, *options, **how)


def sensor_values(field, board):
    """What the sensor was given for each reading, and when: {(epoch, sequence): event}."""
    runs = []
    for event in list(field.events):
        if event["board"] == board and event["event"] == "start":
            runs.append([])
        elif event["board"] == board and runs:
            runs[-1].append(event)
    found = {}
    for each in runs:
        # The sensor measures twice for a reading, and what it answers is the first of the two.
        measured = [it for it in each if it["event"] == "measured"][::2]
        for epoch in {header(it).epoch for it in each if it["event"] == "frame"}:
            found.update({(epoch, sequence): it for sequence, it in enumerate(measured)})
    return found


def epoch_and_sequence(reading):
    return tuple(int(part) for part in reading["id"].split("-")[1:])


def readings(subscriber, at_least=0):
    wait_for(lambda: len(subscriber.lines()) >= at_least)
    return [json.loads(line) for line in subscriber.lines()]
