"""What the two platforms' stand-ins share: a server on loopback, a clock, and faults to inject."""

import json
import threading
import time
import traceback
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Denied(Exception):
    """A request breaks one of the platform's rules. Its arguments are the status and the reply."""


class StandIn:
    """``faults[operation]`` lists what befalls the next requests: a name below, or a function to call.

    throttle: refused as too frequent. drop: the connection closes before any effect.
    lose: the connection closes after the effect. crash: HTTP 500 after the effect.
    """

    def __init__(self):
        self.faults, self.always = defaultdict(list), lambda operation: None
        self.calls, self.ahead, self.bugs, self.lock = Counter(), 0, [], threading.RLock()
        self.paid = defaultdict(list)
        """The cents that each worker received, payment by payment."""

    def now(self):
        return time.time() + self.ahead

    def __enter__(self):
        platform = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
                if answer := platform.answer(self, body):
                    content = json.dumps(answer[1]).encode()
                    self.send_response(answer[0])
                    self.send_header("Content-Length", str(len(content)))
                    self.end_headers()
                    self.wfile.write(content)

            do_GET = do_POST = do_PATCH = serve

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        assert not self.bugs, self.bugs[0]

    def answer(self, request, body):
        with self.lock:
            try:
                operation, perform = self.route(request, body)
                self.calls[operation] += 1
                fault = self.faults[operation].pop(0) if self.faults[operation] else self.always(operation)
                if fault in ("throttle", "drop"):
                    return self.THROTTLED if fault == "throttle" else None
                reply = perform()
            except Denied as denied:
                return denied.args
            except Exception:
                self.bugs.append(traceback.format_exc())
                return 500, {}
        if callable(fault):
            fault()
        return (500, {}) if fault == "crash" else None if fault else reply
