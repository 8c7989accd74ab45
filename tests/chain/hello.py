"""A ClientHello with any key share."""

import struct


def vector(prefix, data):
    return struct.pack(f">{prefix}", len(data)) + data


def client_hello(code_point, share):
    group = struct.pack(">H", code_point)
    extensions = {
        10: vector("H", group),
        13: vector("H", b"\x08\x07"),
        43: vector("B", b"\x03\x04"),
        51: vector("H", group + vector("H", share)),
    }
    listed = b"".join(
        struct.pack(">H", kind) + vector("H", body) for kind, body in extensions.items()
    )
    hello = b"\x03\x03" + bytes(33) + vector("H", b"\x13\x01") + b"\x01\x00" + vector("H", listed)
    return b"\x16\x03\x01" + vector("H", b"\x01\x00" + vector("H", hello))
