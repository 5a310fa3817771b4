"""ZeroGPU's scheduler on loopback, speaking enough of its protocol for the real `spaces` client."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlparse


@dataclass
class Loan:
    visitor: str | None
    """The token that the Hub gave the visitor, whose quota is charged."""
    seconds: int
    card: int
    outcome: str | None = None


class Scheduler(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.loans: list[Loan] = []
        self.quotas: dict[str, int] = {}
        self.idle = True
        """Whether a card's last worker may serve again. If not, every call forks a new one."""
        self.lock = threading.Lock()
        self.lending = threading.Event()
        """Until this is set, each loan is noted but not answered."""

    def lend(self, visitor: str | None, seconds: int) -> dict[str, object]:
        with self.lock:
            taken = {loan.card for loan in self.loans if loan.outcome is None}
            card = min(set(range(len(taken) + 1)) - taken)
            self.loans.append(Loan(visitor, seconds, card))
            token = str(len(self.loans) - 1)
        self.lending.wait()
        return {"idle": self.idle, "nvidiaIndex": card, "nvidiaUUID": f"card-{card}", "allowToken": token}


class _Handler(BaseHTTPRequestHandler):
    server: Scheduler

    def do_POST(self) -> None:
        address = urlparse(self.path)
        given = dict(parse_qsl(address.query))
        status, answer = 200, {}
        if address.path == "/schedule":
            visitor, seconds = given.get("token"), int(given["durationSeconds"])
            if seconds > (left := self.server.quotas.get(visitor, 120)):
                status, answer = 429, {"left": left, "wait": 3600}
            else:
                answer = self.server.lend(visitor, seconds)
        elif address.path == "/release":
            self.server.loans[int(given["allowToken"])].outcome = "failed" if given["fail"] == "true" else "ok"
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args: object) -> None:
        pass
