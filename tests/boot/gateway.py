"""A running gateway, as its owner reaches it."""

import json
import urllib.request

from support import run


class Gateway:
    def __init__(self, guest, card, login, field):
        self.guest, self.card, self.login, self.field = guest, card, login, field
        self.messages = list(guest.messages())
        login.wait_for(guest)

    def ssh(self, command, login=None, **how):
        return run(*(login or self.login).command(self.guest, command), **how)

    def on_card(self, command, **how):
        return self.ssh(f"/usr/libexec/pqiot/with-card sh -c '{command}'", **how).stdout

    def pqiot(self, arguments):
        return json.loads(self.ssh(f"timeout 300 pqiot {arguments} --json").stdout)

    def get(self, path, data=None):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return (
            direct.open(f"http://127.0.0.1:{self.guest.ports[80]}/{path}", data, 60).read().decode()
        )
