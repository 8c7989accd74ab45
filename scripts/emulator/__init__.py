"""QEMU's Raspberry Pi 3 and PC, and the simulated sensor field, for the demo and for the tests."""

from .card import Card
from .field import Field, FieldError
from .guest import Guest
from .machine import PEER, BootError, Machine, free_port
from .server import Server
from .ssh import Login

__all__ = [
    "PEER",
    "BootError",
    "Card",
    "Field",
    "FieldError",
    "Guest",
    "Login",
    "Machine",
    "Server",
    "free_port",
]
