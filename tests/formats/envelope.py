"""Version 1 of the envelope of orders and receipts, built with the openssl command.

It shares no code with pqiot, so a change to pqiot's envelope fails the tests that use it."""

import os
import struct
import subprocess

VERSION = b"\1"


def _openssl(*arguments, data):
    return subprocess.check_output(["openssl", *map(str, arguments)], input=data)


def _chacha20(key, counter, nonce, data):
    iv = struct.pack("<I", counter) + nonce
    return _openssl("enc", "-chacha20", "-K", key.hex(), "-iv", iv.hex(), data=data)


def _tag(key, nonce, kind, ciphertext):
    """Computes the tag of RFC 8439, section 2.8. `openssl enc` has no AEAD ciphers."""
    one_time_key = _chacha20(key, 0, nonce, bytes(32))
    padded = b"".join(part + bytes(-len(part) % 16) for part in (kind, ciphertext))
    data = padded + struct.pack("<QQ", len(kind), len(ciphertext))
    options = ["-binary", "-macopt", f"hexkey:{one_time_key.hex()}"]
    return _openssl("mac", *options, "POLY1305", data=data)


def encrypt(key, kind, plaintext):
    """`kind` is b"order" or b"receipt", and is the associated data."""
    nonce = os.urandom(12)
    ciphertext = _chacha20(key, 1, nonce, plaintext)
    return VERSION + nonce + _tag(key, nonce, kind, ciphertext) + ciphertext


def decrypt(key, kind, message):
    version, nonce, tag, ciphertext = message[:1], message[1:13], message[13:29], message[29:]
    assert (version, tag) == (VERSION, _tag(key, nonce, kind, ciphertext))
    return _chacha20(key, 1, nonce, ciphertext)


def sign(site, content):
    """Wraps `content` in a CMS signature by the site's signing key."""
    signer = ["-signer", site.dir / "signing.crt", "-inkey", site.dir / "signing.key"]
    options = "-binary -nodetach -nosmimecap -md sha512 -outform DER".split()
    return _openssl("cms", "-sign", *options, *signer, data=content)


def verify(site, signed):
    """Returns the content of a CMS signature by the site's signing key."""
    options = "-binary -inform DER -noverify -nointern -certfile".split()
    return _openssl("cms", "-verify", *options, site.dir / "signing.crt", data=signed)
