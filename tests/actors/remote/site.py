"""A real NATS broker on loopback, with hosts on threads or in processes."""

import asyncio
import base64
import json
import signal
import subprocess
import sys
import threading

import pytest

import consensus
from actors.asking import Asker
from tests.kit import ABC, Scripted, eventually, free_port, is_listening, running


class Site:
    """One broker, and the hosts on it. ``stack`` ends them all."""

    def __init__(self, folder, stack):
        self.folder, self.stack, self.port = folder, stack, free_port()
        self.broker = None
        self.reports = []  # from the hosts on threads

    def url(self, login=""):
        return f"nats://{login}{'@' * bool(login)}127.0.0.1:{self.port}"

    def start_broker(self, config=""):
        """Start NATS on this site's port."""
        line = ["nats-server", "-c", self._write(config)]
        self.broker = self.stack.enter_context(running(*line, stderr=subprocess.PIPE))
        eventually(lambda: is_listening(self.port))

    def reconfigure(self, config):
        """Change the running broker's settings."""
        self._write(config)
        self.broker.send_signal(signal.SIGHUP)
        assert any(b"Reloaded server" in line for line in self.broker.stderr)

    def _write(self, config):
        path = self.folder / "nats.conf"
        path.write_text(f"listen: 127.0.0.1:{self.port}\n{config}")
        return path

    def host(self, *agents, login=""):
        """Serve agents on a thread. Return a function that kills the host."""
        serve = pytest.importorskip("actors.remote.host").serve
        loop, heard = asyncio.new_event_loop(), len(self.reports)
        task = loop.create_task(serve(agents, self.url(login), self.reports.append))
        thread = threading.Thread(
            target=loop.run_until_complete, args=[asyncio.wait([task])]
        )

        def kill():
            if not loop.is_closed():
                loop.call_soon_threadsafe(task.cancel)
                thread.join()
                loop.close()

        thread.start()
        self.stack.callback(kill)
        eventually(lambda: task.done() or self.reports[heard:])
        if task.done():
            task.result()
        return kill

    def command(self, panel_file, login=""):
        """Start ``consensus serve``, and return its process once it has said a line."""
        line = ["-m", "consensus", "serve", panel_file, "--bus", self.url(login)]
        settings = {"cwd": self.folder, "stderr": subprocess.PIPE, "text": True}
        process = self.stack.enter_context(running(sys.executable, *line, **settings))
        process.greeting = process.stderr.readline()
        return process

    def remote(self, agent_id="far", login="", **settings):
        return consensus.RemoteAgent(agent_id, 1, self.url(login), **settings)


def ask(remote, question="", seconds=20, **fields):
    call = consensus.StartVote("v", tuple(ABC), question, **fields)
    return asyncio.run(Asker(remote).ask(call, seconds))


def far(*answers, **settings):
    return Scripted("far", 1, *answers, **settings)


def users(**permissions):
    """Return a broker's settings for users with the password "pw"."""
    listed = [
        {"user": name, "password": "pw", "permissions": may}
        for name, may in permissions.items()
    ]
    return f"authorization: {json.dumps({'users': listed})}"


def operator_and_credentials():
    """Return a broker's settings in operator mode, and the text of a user's file."""
    nkeys = pytest.importorskip("nkeys")
    kinds = (
        nkeys.PREFIX_BYTE_OPERATOR,
        nkeys.PREFIX_BYTE_ACCOUNT,
        nkeys.PREFIX_BYTE_USER,
    )
    operator, account, user = (
        nkeys.from_seed(nkeys.encode_seed(bytes([number]) * 32, kind))
        for number, kind in enumerate(kinds)
    )
    free = {"subs": -1, "data": -1, "payload": -1}
    limits = {**free, "conn": -1, "wildcards": True}
    preload = {
        account.public_key.decode(): _jwt(
            operator, account, type="account", limits=limits
        )
    }
    config = (
        f"operator: {_jwt(operator, operator, type='operator')}\n"
        f"resolver: MEMORY\nresolver_preload: {json.dumps(preload)}"
    )
    credentials = (
        f"-----BEGIN NATS USER JWT-----\n{_jwt(account, user, type='user', **free)}\n"
        "------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n"
        "------END USER NKEY SEED------\n"
    )
    return config, credentials


def _jwt(issuer, subject, **claims):
    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    header = {"typ": "JWT", "alg": "ed25519-nkey"}
    body = {
        "iss": issuer.public_key.decode(),
        "sub": subject.public_key.decode(),
        "iat": 1,
        "nats": {**claims, "version": 2},
    }
    signed = b".".join(encode(json.dumps(part).encode()) for part in (header, body))
    return (signed + b"." + encode(issuer.sign(signed))).decode()
