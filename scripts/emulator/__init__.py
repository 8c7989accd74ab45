"""QEMU's Raspberry Pi 3 and the simulated sensor field, for the demo and for the tests."""

from .card import Card
from .field import Field, FieldError
from .guest import BootError, Guest
from .ssh import Login

__all__ = ["BootError", "Card", "Field", "FieldError", "Guest", "Login"]
