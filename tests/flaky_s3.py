"""A proxy on loopback in front of the tests' S3 server, which misbehaves as real ones do."""

import http.client
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

ERRORS = {
    "slow down": (503, "SlowDown"),
    "wrong key": (403, "InvalidAccessKeyId"),
    "denied": (403, "AccessDenied"),
    "conflict": (409, "ConditionalRequestConflict"),
    "broken": (500, "InternalError"),
}


@contextmanager
def flaky_s3(server, fault_for):
    """`fault_for(request)` is None, a key of ERRORS, "drop request" or "drop reply". Yields URL, counts."""
    counts = Counter()

    class Proxy(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"  # Uploads wait for its "100 Continue".

        def relay(self):
            self.close_connection = True
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            counts[fault := fault_for(self)] += 1
            if fault in ERRORS:
                status, code = ERRORS[fault]
                quoted = self.headers.get("Authorization", "").partition("=")[2].partition("/")[0]
                text = f"<Error><Code>{code}</Code><Message>Not for {quoted}</Message></Error>".encode()
                self.answer(status, [("Content-Length", len(text))], text)
            elif fault != "drop request":
                headers = {name: value for name, value in self.headers.items() if name != "Expect"}
                connection = http.client.HTTPConnection(urlsplit(server).netloc)
                connection.request(self.command, self.path, body, headers)
                reply = connection.getresponse()
                if fault != "drop reply":
                    self.answer(reply.status, reply.getheaders(), reply.read())
                connection.close()

        def answer(self, status, headers, body):
            self.send_response_only(status)
            for header in {**dict(headers), "Connection": "close"}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}", counts
        finally:
            proxy.shutdown()
