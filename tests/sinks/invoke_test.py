"""InvokeHTTP against a server with faults."""

import base64
import gzip
import json
import re
import ssl
import threading
import unittest

from far_side import Answer, FarSide, make_certificate
from flows import GOOD, FlowTest
from harness import wait_until


def ids_in(requests):
    return [json.loads(line)["id"] for request in requests for line in request.body.splitlines()]


class InvokeTest(FlowTest):
    def setUp(self):
        super().setUp()
        self.far = self.enterContext(FarSide())
        self.append({"id": number} for number in range(3))

    def flow(self, **options):
        return self.flow_to(**{"type": "InvokeHTTP", "url": self.far.url} | options)

    def test_faults_that_are_not_the_records_are_waited_out(self):
        statuses = [408, 429, 503, 401, 404]
        self.far.answer = lambda _: Answer(statuses.pop(), b"", {"Retry-After": "1"}) if statuses else Answer()
        self.far.stop()
        run = self.start(self.flow(), "--drain")
        self.await_log(run, "connect")
        self.far.start()
        self.finish(run)
        self.assertEqual(ids_in(self.far.requests), [0, 1, 2] * 6)
        self.assertEqual(self.rejected_ids(), [])
        self.assertEqual(len({request.client_port for request in self.far.requests}), 1)

    def test_a_silent_server_is_asked_again_and_holds_up_no_stop(self):
        asked, release = [], threading.Event()
        self.addCleanup(release.set)
        self.far.answer = lambda request: (asked.append(request), release.wait(120), Answer())[-1]
        run = self.start(self.flow(transport={"timeout": "100 ms"}))
        wait_until(lambda: len(asked) > 1, "it asks again")
        self.assertIn("timeout", run.log())
        run.kill()
        asked.clear()
        run = self.start(self.flow(transport={"timeout": "1 h"}))
        wait_until(lambda: asked, "it asks")
        self.assertEqual(run.stop(), 0, run.log())
        self.assertIn("still queued", run.log())

    def test_a_request_that_is_too_large_is_split_and_the_order_is_kept(self):
        self.append({"id": number, "text": "x" * (5000 if number == 50 else 10)} for number in range(3, 200))
        self.far.answer = lambda request: Answer(413 if len(request.body) > 1000 else 200)
        self.drain(self.flow(batch={"in_flight": 1}, gzip=True))
        taken = [request for request in self.far.requests if len(request.body) <= 1000]
        self.assertEqual(ids_in(taken), [number for number in range(200) if number != 50])
        self.assertEqual(self.rejected_ids(), [50])

    def test_a_server_that_hangs_up_on_a_large_request_gets_smaller_ones(self):
        self.append({"id": number, "text": "x" * 50_000} for number in range(3, 600))
        serve = self.far.serve

        def hang_up_if_large(handler):
            if int(handler.headers["Content-Length"]) > 20 << 20:
                raise ConnectionError
            serve(handler)

        self.far.serve = hang_up_if_large
        self.drain(self.flow(batch={"size": "64 MiB", "linger": "1 h"}))
        self.assertEqual(sorted(ids_in(self.far.requests)), list(range(600)))

    def test_several_requests_are_in_flight(self):
        together = threading.Barrier(3, timeout=60)
        self.far.answer = lambda _: (together.wait(), Answer())[-1]
        self.drain(self.flow(batch={"records": 1}))
        self.assertCountEqual(ids_in(self.far.requests), range(3))

    def test_a_record_stays_one_item_of_an_array(self):
        self.append(['{"id": 3}, {"id": 4}'])
        self.drain(self.flow(body="json_array", method="PUT"))
        self.assertEqual(
            [(one.method, json.loads(one.body)) for one in self.far.requests],
            [("PUT", [{"id": 0}, {"id": 1}, {"id": 2}])],
        )
        self.assertEqual(self.rejected.read_text(), '{"id": 3}, {"id": 4}\n')

    def test_a_records_text_stays_text_in_the_url_and_the_headers(self):
        self.input.unlink()
        self.append(
            {"id": number, "site": site} for number, site in enumerate(["a/b?c=d#e f", "..", "x\r\nEvil: 1", "ü"])
        )
        log = self.drain(
            self.flow(
                by="site", url=self.far.url + "/${site}/logs?key=hush-hush", attribute_headers={"X-Site": "${site}"}
            )
        )
        self.assertCountEqual(
            [one.target for one in self.far.requests],
            ["/a%2Fb%3Fc%3Dd%23e%20f/logs?key=hush-hush", "/%C3%BC/logs?key=hush-hush"],
        )
        self.assertIn("a/b?c=d#e f", [one.headers["x-site"] for one in self.far.requests])
        self.assertEqual(self.rejected_ids(), [1, 2])
        self.assert_hidden("hush-hush", log)

    def test_data_cannot_choose_the_server(self):
        run = self.start(self.flow(url="http://127.0.0.1${port}/logs"))
        self.assertNotEqual(run.wait(), 0)
        self.assertIn("only after its host", run.log())

    def test_credentials_are_read_again_and_never_shown(self):
        for credentials, header, value in [
            (
                {"user": "mina", "password_file": "secret"},
                "authorization",
                "Basic " + base64.b64encode(b"mina:right-one").decode(),
            ),
            ({"token_file": "secret"}, "authorization", "Bearer right-one"),
            ({"api_key_file": "secret"}, "authorization", "ApiKey right-one"),
            ({"api_key_file": "secret", "api_key_header": "X-Key"}, "x-key", "right-one"),
        ]:
            with self.subTest(credentials=credentials):
                self.append([{"id": 9}])
                (self.directory / "secret").write_text("wrong-one\n")
                self.far.answer = lambda request, name=header, right=value: (
                    Answer() if request.headers[name] == right else Answer(401, request.headers[name].encode())
                )
                run = self.start(self.flow(credentials=credentials), "--drain")
                self.await_log(run, "check the credentials")
                (self.directory / "secret").write_text("right-one\n")
                log = self.finish(run)
                for secret in ("wrong-one", "right-one", base64.b64encode(b"mina:wrong-one").decode()):
                    self.assert_hidden(secret, log)

    def test_credentials_follow_no_redirect(self):
        other = self.enterContext(FarSide())
        self.far.answer = lambda _: Answer(307, b"", {"Location": other.url + "/there"})
        fetch = {"type": "InvokeHTTP", "url": self.far.url, "fetch_every": "1 h", "to": "rejected"}
        for flow in (self.flow, lambda **options: self.write_flow(input=fetch | options)):
            self.state = self.state.with_name(self.state.name + "+")
            run = self.start(flow(credentials={"token": "a-token"}))
            self.await_log(run, f"redirects to '{other.url}/there'")
            run.kill()
        self.assertEqual(other.requests, [])
        self.start(self.write_flow(input=fetch))
        wait_until(lambda: other.requests, "a plain fetch follows")

    def test_a_proxy_carries_the_requests(self):
        target = self.enterContext(FarSide())
        self.drain(self.flow(url=target.url + "/logs", transport={"proxy": self.far.url}))
        self.assertEqual([request.target for request in self.far.requests], [target.url + "/logs"])

    def test_tls_checks_the_certificate_and_shows_the_clients(self):
        client = make_certificate(self.directory / "client.pem")

        def serving(name):
            tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client)
            tls.verify_mode = ssl.CERT_REQUIRED
            tls.load_cert_chain(make_certificate(self.directory / "server.pem", name))
            return self.enterContext(FarSide(tls=tls))

        trusting = {"ca_file": "server.pem", "certificate_file": "client.pem"}
        for name, tls, cause in [
            ("IP:127.0.0.1", {}, "self-signed certificate"),
            ("DNS:other.test", trusting, "subject name"),
        ]:
            far = serving(name)
            run = self.start(self.flow(url=far.url, tls=tls))
            self.await_log(run, cause)
            run.kill()
            self.assertEqual(far.requests, [])
        far = serving("IP:127.0.0.1")
        self.drain(self.flow(url=far.url, tls=trusting))
        self.assertEqual(ids_in(far.requests), [0, 1, 2])

    def test_replies_are_passed_on_unless_they_unpack_to_too_much(self):
        bomb = Answer(200, gzip.compress(b"0" * (1 << 20)), {"Content-Encoding": "gzip"})
        self.far.answer = lambda request: bomb if b"1" in request.body else Answer(201, b"got " + request.body)
        ask = {"type": "InvokeHTTP", "url": self.far.url, "pass_replies": True, "to": {"response": "keep"}}
        ask |= {"batch": {"records": 1}, "transport": {"max_reply_size": "64 KiB"}}
        self.drain(
            self.write_flow(
                input={"type": "ReadFile", "path": "input", "to": "ask"},
                ask=ask,
                keep={"type": "AppendFile", "path": "replies"},
            )
        )
        self.assertCountEqual((self.directory / "replies").read_text().splitlines(), ['got {"id": 0}', 'got {"id": 2}'])
        self.assertEqual(self.rejected_ids(), [1])
        self.assertIn("max_reply_size", self.reasons())

    def test_a_url_is_fetched_again_and_again_through_an_outage(self):
        self.far.answer = lambda _: (
            Answer(503) if len(self.far.requests) == 1 else Answer(200, b"%d" % len(self.far.requests))
        )
        run = self.start(
            self.write_flow(input={"type": "InvokeHTTP", "url": self.far.url, "fetch_every": "20 ms", "to": "rejected"})
        )
        wait_until(lambda: self.rejected.read_text().startswith("0\n2\n3\n"), "three are fetched", 60)
        self.assertEqual(run.stop(), 0)
        self.assertEqual({request.method for request in self.far.requests}, {"GET"})


class EnduranceTest(FlowTest):
    def test_nothing_is_lost_through_kills_and_a_restart(self):
        taken = []

        def answer(request):
            if bad := re.search(rb"bad-\d+", request.body):
                return Answer(400, b"cannot take " + bad[0])
            taken.append(request)
            return Answer()

        far = self.enterContext(FarSide(answer))
        far.keeps_requests = False
        self.endure("to-http.yaml", taken.__len__, far.restart, url=far.url)
        self.assertEqual(sorted(set(ids_in(taken))), GOOD)


if __name__ == "__main__":
    unittest.main()
