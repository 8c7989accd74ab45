"""What can stand between a gateway and its site's broker."""

import asyncio
import ssl
import threading
import time
from contextlib import suppress

from emulator import free_port

PUBLISH, SUBSCRIBE = 3, 8
QUOTA_EXCEEDED = 0x97


class Middlebox:
    """Listens in a thread of its own, and has the gateway connect to it."""

    server_tls = client_tls = None

    def __init__(self, site, gateway):
        self.site, self.connections, port = site, 0, free_port()
        settings = gateway.folder / "pqiot.toml"
        settings.write_text(settings.read_text().replace(f"port = {site.port}", f"port = {port}"))
        loop = asyncio.new_event_loop()
        listen = asyncio.start_server(self._serve, "127.0.0.1", port, ssl=self.server_tls)
        self._server = loop.run_until_complete(listen)
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _serve(self, from_gateway, to_gateway):
        async def downstream():
            with suppress(OSError):
                while data := await from_broker.read(65536):
                    to_gateway.write(data)
            to_gateway.close()

        self.connections += 1
        with suppress(OSError, EOFError):
            upstream = asyncio.open_connection("127.0.0.1", self.site.port, ssl=self.client_tls)
            from_broker, to_broker = await upstream
            answers = asyncio.create_task(downstream())
            try:
                await self.forward(from_gateway, to_gateway, to_broker)
            finally:
                answers.cancel()
                to_broker.close()
        to_gateway.close()


class FailingLink(Middlebox):
    """Ends each connection after that many bytes from the gateway."""

    def __init__(self, site, gateway, limit):
        self.limit = limit
        super().__init__(site, gateway)

    async def forward(self, from_gateway, _, to_broker):
        count = 0
        while count < self.limit and (data := await from_gateway.read(1400)):
            count += len(data)
            to_broker.write(data)
            await asyncio.sleep(0.002)


class Proxy(Middlebox):
    """Ends TLS with the broker's own key, and so sees the packets."""

    def __init__(self, site, gateway):
        keys = gateway.folder / "broker"
        self.server_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server_tls.load_cert_chain(*(site.dir / f"broker/server.{x}" for x in ("crt", "key")))
        self.client_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.client_tls.load_verify_locations(keys / "ca.crt")
        self.client_tls.load_cert_chain(keys / "client.crt", keys / "client.key")
        super().__init__(site, gateway)


class NoRequests(Proxy):
    """Disconnects a gateway that subscribes to the admin's requests."""

    async def forward(self, from_gateway, _, to_broker):
        while True:
            header, body = await read_packet(from_gateway)
            if header[0] >> 4 == SUBSCRIBE and b"/request" in body:
                return
            to_broker.write(header + body)


class RateLimit(Proxy):
    """Passes 100 messages in each second of the clock.

    Any more are "refused" in their PUBACK or "ignored", or the gateway is "disconnected"."""

    def __init__(self, site, gateway, rejection):
        self.rejection, self.rejected, self._second, self._count = rejection, 0, 0, 0
        super().__init__(site, gateway)

    async def forward(self, from_gateway, to_gateway, to_broker):
        while True:
            header, body = await read_packet(from_gateway)
            if header[0] >> 4 != PUBLISH or self._is_allowed():
                to_broker.write(header + body)
                continue
            self.rejected += 1
            if self.rejection == "disconnected":
                return
            if self.rejection == "refused":
                packet_id = body[2 + int.from_bytes(body[:2]) :][:2]
                to_gateway.write(bytes([0x40, 3, *packet_id, QUOTA_EXCEEDED]))

    def _is_allowed(self):
        second = int(time.monotonic())
        self._second, self._count = second, self._count + 1 if second == self._second else 1
        return self._count <= 100


async def read_packet(stream):
    header = await stream.readexactly(2)
    while header[-1] & 0x80:
        header += await stream.readexactly(1)
    length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(header[1:]))
    return header, await stream.readexactly(length)
