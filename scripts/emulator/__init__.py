"""QEMU machines for both images, and the simulated sensor field, for the demo and the tests."""

from .arm import RaspberryPi, RaspberryPi4, Virt
from .card import Card
from .field import Field, FieldError
from .machine import PEER, Boot, GuestError, Machine, free_port
from .server import Server
from .ssh import Login
from .tap import Tap

__all__ = [
    "PEER",
    "Boot",
    "Card",
    "Field",
    "FieldError",
    "GuestError",
    "Login",
    "Machine",
    "RaspberryPi",
    "RaspberryPi4",
    "Server",
    "Tap",
    "Virt",
    "free_port",
]
