"""Boots a card image on QEMU's Raspberry Pi 3, for the demo and for the boot tests."""

from .card import Card
from .guest import BootError, Guest

__all__ = ["BootError", "Card", "Guest"]
