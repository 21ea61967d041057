"""ListenHTTP as curl and other clients find it, and TLS on every listener."""

import gzip
import http.client
import json
import socket
import ssl
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from far_side import make_certificate
from flows import FlowTest
from harness import program, wait_until
from servers import free_ports

JSON = "Content-Type: application/json"


class ListenTest(FlowTest):
    def setUp(self):
        super().setUp()
        (self.port,) = free_ports(1)
        self.output = self.directory / "output"
        self.output.touch()

    def listen(self, *flags, output=None, **options):
        source = {"type": "ListenHTTP", "port": self.port, "to": "output"} | options
        flow = self.write_flow(input=source, output=output or {"type": "AppendFile", "path": self.output.name})
        return self.start_listening(flow, self.port, *flags)

    def curl(self, body, *headers, flags=(), url="http://127.0.0.1:{}/logs"):
        """The status and the reply."""
        command = [
            "curl",
            "-s",
            "--noproxy",
            "*",
            "-w",
            "%{http_code}",
            "--data-binary",
            "@-",
            url.format(self.port),
            *flags,
        ]
        reply = subprocess.run(
            command + [f"-H{header}" for header in headers], input=body, capture_output=True, check=False
        ).stdout
        return int(reply[-3:]), reply[:-3].decode()

    def lines_after_stop(self, run):
        self.assertEqual(run.stop(), 0, run.log())
        return self.output.read_text().splitlines()

    def test_json_json_lines_and_other_bodies_become_records(self):
        run = self.listen()
        large = "x" * (2 << 20)
        for body, *headers in [
            (b'{\n  "a": 1\n}', JSON),
            (b'[{"b": 1},\n{"b": 2}]', JSON + "; charset=utf-8"),
            (b'{"c": 1}\r\n\r\nnot JSON', "Content-Type: application/x-ndjson"),
            (gzip.compress(b'{"d": 1}\n') + gzip.compress(b'{"d": 2}'), JSON, "Content-Encoding: gzip"),
            (b"plain text", "Transfer-Encoding: chunked"),
            (large.encode(), "Expect: 100-continue"),
            (b"[]", JSON),
        ]:
            self.assertEqual(self.curl(body, *headers), (200, ""))
        expected = [
            '{   "a": 1 }',
            '{"b": 1}',
            '{"b": 2}',
            '{"c": 1}',
            "not JSON",
            '{"d": 1}',
            '{"d": 2}',
            "plain text",
            large,
        ]
        self.assertEqual(self.lines_after_stop(run), expected)

    def test_bad_requests_get_their_cause_and_leave_nothing(self):
        run = self.listen(max_body_size="64 KiB", path="/logs")
        packed = "Content-Encoding: gzip"
        for status, cause, body, *headers in [
            (400, "line 2", b'[{"a": 1},\n{"a": }]', JSON),
            (400, "unpacked", gzip.compress(b"abc" * 100)[:-9], packed),
            (413, "65536", b"x" * 900_000),
            (413, "65536", b"x" * 100_000, "Transfer-Encoding: chunked"),
            (413, "unpacks", gzip.compress(b"0" * (20 << 20)), packed),
            (415, "gzip", b"x", "Content-Encoding: br"),
            (431, "headers", b"x", "X-Long: " + "x" * 20_000),
            (403, "web pages", b"x", "Origin: https://example.test"),
        ]:
            with self.subTest(status=status, cause=cause):
                answer = self.curl(body, *headers)
                self.assertEqual(answer[0], status)
                self.assertIn(cause, json.loads(answer[1])["error"])
        self.assertEqual(self.curl(b"x", url="http://127.0.0.1:{}/other")[0], 404)
        self.assertEqual(self.curl(b"x", flags=["-XDELETE"])[0], 405)
        self.assertEqual(self.lines_after_stop(run), [])

    def test_each_record_of_a_request_is_found_and_replayed_alone(self):
        flow = self.write_flow(
            input={"type": "ListenHTTP", "port": self.port, "to": "check"},
            check={"type": "ValidateRecord", "to": {"valid": "output", "invalid": "output", "failure": "output"}},
            output={"type": "AppendFile", "path": self.output.name},
        )
        run = self.start_listening(flow, self.port)
        for body in (b'{"user": "ana"}\n{first\n{"user": "ana"}', b"{second\n{third"):
            self.assertEqual(self.curl(body, "Content-Type: application/x-ndjson"), (200, ""))
        wait_until(lambda: self.output.read_text().count("\n") == 5, "all is written")
        before = self.lines_after_stop(run)

        def ask(*command):
            return json.loads(subprocess.check_output([program("millrace"), *command, "--json", "--state", self.state]))

        stories = ask("lineage", "--field", "user=ana")["records"]
        self.assertEqual([(story["offset"], story["shared"]) for story in stories], [(1, False), (3, False)])
        self.assertEqual(ask("replay", "--source", stories[0]["transit_uri"], "--offset", "5")["records"], 1)
        run = self.start_listening(flow, self.port)
        wait_until(lambda: self.output.read_text().count("\n") > 5, "the replay is written")
        self.assertEqual(self.lines_after_stop(run), [*before, "{third"])

    def test_a_token_is_asked_for_and_read_again(self):
        token = self.directory / "token"
        token.write_text("first-token\n")
        run = self.listen(credentials={"token_file": "token"})
        self.assertEqual(
            [self.curl(b"a", *headers)[0] for headers in ([], ["Authorization: bearer first-token"])], [401, 200]
        )
        token.write_text("other-token\n")
        self.assertEqual(
            [self.curl(b"b", f"Authorization: Bearer {one}-token")[0] for one in ("first", "other")], [401, 200]
        )
        self.assertEqual(self.lines_after_stop(run), ["a", "b"])
        self.assert_hidden("first-token", run.log())

    def test_back_pressure_is_told_to_the_client(self):
        down = {"type": "InvokeHTTP", "url": f"http://127.0.0.1:{free_ports(1)[0]}"}
        self.listen(output=down, to={"step": "output", "back_pressure_count": 2})
        self.assertEqual([self.curl(b"x")[0] for _ in range(3)], [200, 200, 429])
        self.assertIn("Retry-After: 1", self.curl(b"x", flags=["-i"])[1])

    def test_all_that_got_200_survives_a_kill_under_load(self):
        taken = []

        def send(name):
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
            try:
                for number in range(100_000):
                    connection.request("POST", "/", line := f"{name}-{number}")
                    with connection.getresponse() as reply:
                        reply.read()
                    if reply.status == 200:
                        taken.append(line)
            except (OSError, http.client.HTTPException):
                connection.close()

        for turn in range(3):
            with ThreadPoolExecutor(8) as clients, self.listen():
                clients.map(send, (f"{turn}.{client}" for client in range(8)))
                wait_until(lambda wanted=500 * (turn + 1): len(taken) > wanted, "requests are taken", pause=0.001)
        lines = self.lines_after_stop(self.listen())
        self.assertEqual(set(taken) - set(lines), set())
        self.assertEqual(len(lines), len(set(lines)))

    def test_a_listener_and_the_monitor_serve_https(self):
        server, client = (make_certificate(self.directory / name) for name in ("server.pem", "client.pem"))
        run = self.listen(
            "--monitor",
            0,
            "--monitor-certificate",
            server,
            tls={"certificate_file": "server.pem", "ca_file": "client.pem"},
        )
        secure = "https://127.0.0.1:{}/"
        self.assertEqual(self.curl(b"plain")[0], 0)
        self.assertEqual(self.curl(b"nobody", flags=["--cacert", server], url=secure)[0], 0)
        self.assertEqual(self.curl(b"x" * 500_000, flags=["--cacert", server, "--cert", client], url=secure)[0], 200)

        status = [program("millrace"), "status", "--json", "--url", run.log().split("the monitor is at ")[1].split()[0]]
        self.assertIn(
            "certificate verify failed", subprocess.run(status, capture_output=True, text=True, check=False).stderr
        )
        self.assertIn(b"ListenHTTP", subprocess.check_output([*status, "--ca-file", server]))
        self.assertEqual(self.lines_after_stop(run), ["x" * 500_000])

    def test_lines_and_syslog_come_over_tls_from_a_client_that_only_writes(self):
        tls = ssl.create_default_context(cafile=make_certificate(self.directory / "server.pem"))
        lines = [f"<13>line {number}" for number in range(50_000)]
        for options in ({"type": "ListenTCP"}, {"type": "ListenSyslog", "protocol": "tcp"}):
            self.output = self.directory / options["type"]
            self.state = self.directory / f"state of {options['type']}"
            run = self.listen(tls={"certificate_file": "server.pem"}, **options)
            with socket.create_connection(("127.0.0.1", self.port)) as plain:
                plain.sendall(b"this is not TLS\n")
                self.await_log(run, "TLS with")
            with tls.wrap_socket(
                socket.create_connection(("127.0.0.1", self.port)), server_hostname="127.0.0.1"
            ) as secure:
                secure.sendall("".join(line + "\n" for line in lines).encode())
            self.assertTrue(self.lines_after_stop(run) == lines)


if __name__ == "__main__":
    unittest.main()
