"""Refuses every connection that is not to loopback. On PYTHONPATH, it guards child processes too."""

import os
import sys

# curl_cffi opens its sockets in C, out of this guard's sight.
os.environ["YF_DISABLE_CURL_CFFI"] = "1"

LOOPBACK = {None, "", "localhost", "127.0.0.1", "::1"}


def refuse_outside(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in LOOPBACK:
        raise ConnectionRefusedError(f"tests may reach loopback only, not {host}")


sys.addaudithook(refuse_outside)
