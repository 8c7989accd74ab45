"""Stand-ins for the servers that a device expects of its network."""

import socket
import struct
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import BaseRequestHandler, UDPServer

GOAL_STATE = b"""<?xml version="1.0" encoding="utf-8"?>
<GoalState><Version>2012-11-30</Version><Incarnation>7</Incarnation>
<Container><ContainerId>c6d5</ContainerId><RoleInstanceList><RoleInstance>
<InstanceId>b61f._broker</InstanceId><State>Started</State>
</RoleInstance></RoleInstanceList></Container></GoalState>"""
NTP_EPOCH = 2_208_988_800
MDNS = ("224.0.0.251", 5353)


@contextmanager
def running(server):
    server.requests = []
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.requests
        server.shutdown()


def wire_server(address):
    """Azure's, which fails the first request. Yields each one's path, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200 if self.server.requests else 503)
            self.end_headers()
            self.wfile.write(GOAL_STATE * (self.command == "GET"))
            self.server.requests.append((f"{self.command} {self.path}", self.headers, body))

        do_POST = do_GET

    return running(HTTPServer((address, 80), Handler))


def time_server(address):
    class Handler(BaseRequestHandler):
        def handle(self):
            query, sender = self.request
            now = struct.pack(">Q", int((time.time() + NTP_EPOCH) * 2**32))
            sender.sendto(
                b"\x24\x01".ljust(16, b"\0") + now + query[40:48] + now + now, self.client_address
            )

    return running(UDPServer((address, 123), Handler))


class MdnsNeighbour:
    def __init__(self, address, name):
        self.address = socket.inet_aton(address)
        self.name = bytes([len(name)]) + name.encode() + b"\x05local\0"

    def _socket(self, port):
        sender = socket.socket(type=socket.SOCK_DGRAM)
        sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, self.address)
        sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 255)
        sender.bind((socket.inet_ntoa(self.address), port))
        sender.settimeout(2)
        return sender

    def claim(self):
        """Says that the name is its own."""
        record = self.name + struct.pack(">HHIH", 1, 0x8001, 120, 4) + self.address
        with self._socket(MDNS[1]) as sender:
            sender.sendto(struct.pack(">6H", 0, 0x8400, 0, 1, 0, 0) + record, MDNS)

    def look_up(self):
        """Returns the address of whoever answers to the name, or None."""
        with self._socket(0) as sender:
            sender.sendto(struct.pack(">6H", 1, 0, 1, 0, 0, 0) + self.name + b"\0\1\0\1", MDNS)
            try:
                return sender.recvfrom(1500)[1][0]
            except TimeoutError:
                return None
