"""PutOTLP and ListenOTLP, judged by OpenTelemetry's own SDK and protobuf messages."""

import contextlib
import http.client
import json
import os
import unittest
import urllib.error
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from far_side import Answer, FarSide
from flows import GOOD, FlowTest
from harness import wait_until
from servers import DIRECT, free_ports, judges


def pairs(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def text(value):
    return {"stringValue": value}


class OtlpTest(FlowTest):
    def setUp(self):
        super().setUp()
        service = judges("opentelemetry.proto.collector.logs.v1.logs_service_pb2")
        self.export, self.reply = service.ExportLogsServiceRequest, service.ExportLogsServiceResponse
        self.json = judges("google.protobuf.json_format")
        self.far = self.enterContext(FarSide())
        (self.port,) = free_ports(1)

    def listen(self, **output):
        return self.start_listening(
            self.write_flow(input={"type": "ListenOTLP", "port": self.port, "to": "output"}, output=output), self.port
        )

    def received(self):
        return [self.json.MessageToDict(self.export.FromString(request.body)) for request in self.far.requests]

    def post(self, body, content_type="application/x-protobuf"):
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}/v1/logs", body, {"Content-Type": content_type})
        try:
            with DIRECT.open(request, timeout=60) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read()

    def test_fields_become_time_severity_body_resource_and_attributes(self):
        self.append(
            [
                {
                    "ts": "2026-03-14T09:00:00.5Z",
                    "time": "noon",
                    "level": "Warn",
                    "message": "hello",
                    "service": "shop",
                    "big": 2**64,
                    "trace_id": "short",
                },
                "not JSON",
            ]
        )
        self.drain(
            self.flow_to(
                type="PutOTLP", url=self.far.url, resource={"zone": "a"}, resource_fields={"service.name": "service"}
            )
        )
        self.assertEqual([request.target for request in self.far.requests], ["/v1/logs"])
        (sent,) = self.received()[0]["resourceLogs"]
        self.assertEqual(sent["resource"], {"attributes": pairs(**{"service.name": text("shop"), "zone": text("a")})})
        (log,) = sent["scopeLogs"][0]["logRecords"]
        self.assertGreater(int(log.pop("observedTimeUnixNano")), 0)
        expected = {
            "timeUnixNano": "1773478800500000000",
            "severityNumber": "SEVERITY_NUMBER_WARN",
            "severityText": "Warn",
            "body": text("hello"),
        }
        self.assertEqual(
            log, expected | {"attributes": pairs(time=text("noon"), big=text(str(2**64)), trace_id=text("short"))}
        )
        self.assertEqual(self.rejected.read_text(), "not JSON\n")

    def test_a_log_passes_through_both_unchanged(self):
        items = [
            {},
            {"intValue": "-5"},
            {"arrayValue": {}},
            {"kvlistValue": {}},
            text(""),
            {"boolValue": False},
            {"doubleValue": 1.0},
        ]
        log = {
            "timeUnixNano": "1773478800123456789",
            "observedTimeUnixNano": "1773478801000000001",
            "severityNumber": "SEVERITY_NUMBER_ERROR3",
            "severityText": "bad",
            "eventName": "order.failed",
            "body": {"kvlistValue": {"values": pairs(items={"arrayValue": {"values": items}})}},
            "attributes": pairs(time=text("mine"), long=text("ü\n" * 100)),
            "flags": 1,
            "traceId": "AAECAwQFBgcICQoLDA0ODw==",
            "spanId": "/wECAwQFBgc=",
        }
        scope = {"name": "library", "version": "2", "attributes": pairs(a={"doubleValue": 0.1})}
        given = {
            "resourceLogs": [
                {
                    "resource": {"attributes": pairs(host=text("web-1"))},
                    "scopeLogs": [{"scope": scope, "logRecords": [log]}],
                }
            ]
        }
        run = self.listen(type="PutOTLP", url=self.far.url, gzip=True)
        self.assertEqual(self.post(self.json.ParseDict(given, self.export()).SerializeToString()), (200, b""))
        self.assertEqual(run.stop(), 0)
        self.assertEqual(self.received(), [given])

    def test_the_sdks_logs_become_records(self):
        os.environ.update(no_proxy="127.0.0.1", OTEL_EXPORTER_OTLP_COMPRESSION="gzip")
        run = self.listen(type="AppendFile", path="output")
        provider = judges("opentelemetry.sdk.logs").LoggerProvider(
            judges("opentelemetry.sdk.resources").Resource({"service.name": "shop"})
        )
        exporter = judges("opentelemetry.exporter.otlp.proto.http.log_exporter").OTLPLogExporter(
            f"http://127.0.0.1:{self.port}/v1/logs"
        )
        provider.add_log_record_processor(judges("opentelemetry.sdk.logs.export").BatchLogRecordProcessor(exporter))
        for number in range(1000):
            provider.get_logger("orders").emit(
                body=f"order {number}", severity_text="ERROR", attributes={"number": number}
            )
        provider.shutdown()
        self.assertEqual(run.stop(), 0)
        records = [json.loads(line) for line in (self.directory / "output").read_text().splitlines()]
        self.assertEqual([record["attributes"]["number"] for record in records], list(range(1000)))
        first = {name: records[0][name] for name in ("body", "severity", "resource", "scope")}
        self.assertEqual(
            first,
            {"body": "order 0", "severity": "ERROR", "resource": {"service.name": "shop"}, "scope": {"name": "orders"}},
        )

    def test_a_bad_request_is_refused_and_a_bad_log_is_a_partial_success(self):
        def message(number, content):
            size, prefix = len(content), bytes([number << 3 | 2])
            while size >= 128:
                size, prefix = size >> 7, prefix + bytes([size & 127 | 128])
            return prefix + bytes([size]) + content

        deep = message(1, b"core")
        for _ in range(500):
            deep = message(5, message(1, deep))
        run = self.listen(type="AppendFile", path="output")
        status, reply = self.post(
            message(1, message(2, message(2, message(5, deep)) + message(2, message(5, message(1, b"\xff")))))
        )
        self.assertEqual((status, self.reply.FromString(reply).partial_success.rejected_log_records), (200, 1))
        self.assertEqual(self.post(b"\x0a\x7fcut short")[0], 400)
        self.assertEqual(self.post(b"{}", "application/json")[0], 415)
        large_resource = message(1, message(1, message(1, b"key") + message(2, message(1, b"x" * (1 << 20)))))
        self.assertEqual(self.post(message(1, large_resource + message(2, message(2, b"") * 1000)))[0], 413)
        self.assertEqual(run.stop(), 0)
        self.assertEqual((self.directory / "output").read_text(), '{"body":"\ufffd"}\n')

    def refuse_in_part(self, taken):
        def answer(request):
            scopes = [
                scope
                for resource in self.export.FromString(request.body).resource_logs
                for scope in resource.scope_logs
            ]
            logs = [log.attributes for scope in scopes for log in scope.log_records]
            bad = [status.value.string_value for _, status in logs if status.value.string_value]
            taken.extend(number.value.int_value for number, status in logs if not status.value.string_value)
            partial = {"rejected_log_records": len(bad), "error_message": f"cannot take {bad[0]}"} if bad else None
            return Answer(
                200, self.reply(partial_success=partial).SerializeToString(), {"Content-Type": "application/x-protobuf"}
            )

        self.far.answer = answer

    def test_a_partial_success_can_be_counted_instead(self):
        self.refuse_in_part(taken := [])
        self.append([{"id": 1, "status": 200}, {"id": 2, "status": "bad"}])
        self.assertIn("dropped 1", self.drain(self.flow_to(type="PutOTLP", url=self.far.url, partial_success="count")))
        self.assertEqual(taken, [1])

    def test_refused_logs_are_found_with_at_most_two_repeats_of_another(self):
        self.refuse_in_part(taken := [])
        self.append([{"id": number, "status": f"bad-{number}" if number % 50 == 7 else 200} for number in range(400)])
        self.drain(self.flow_to(type="PutOTLP", url=self.far.url))
        self.assertEqual(sorted(set(taken)), [number for number in range(400) if number % 50 != 7])
        self.assertEqual(set(Counter(taken).values()), {2, 3})
        rejected = (self.directory / "rejected").read_text().splitlines()
        self.assertEqual([json.loads(line)["id"] for line in rejected], list(range(7, 400, 50)))

    def test_all_that_got_200_survives_kills(self):
        taken = []

        def send(name):
            with contextlib.suppress(OSError, http.client.HTTPException):
                for number in range(100_000):
                    logs = {"scopeLogs": [{"logRecords": [{"body": text(body := f"{name}-{number}")}]}]}
                    request = self.json.ParseDict({"resourceLogs": [logs]}, self.export())
                    if self.post(request.SerializeToString())[0] == 200:
                        taken.append(body)

        for turn in range(3):
            with ThreadPoolExecutor(4) as clients, self.listen(type="AppendFile", path="output"):
                clients.map(send, (f"{turn}.{client}" for client in range(4)))
                wait_until(lambda wanted=100 * (turn + 1): len(taken) > wanted, "requests are taken", pause=0.001)
        run = self.listen(type="AppendFile", path="output")
        output = self.directory / "output"
        wait_until(lambda: output.exists() and output.read_text().count("\n") >= len(taken), "all is written")
        self.assertEqual(run.stop(), 0)
        bodies = Counter(json.loads(line)["body"] for line in output.read_text().splitlines())
        self.assertEqual({bodies[body] for body in taken}, {1})

    def test_nothing_is_lost_through_kills_and_a_restart(self):
        self.refuse_in_part(taken := [])
        self.far.keeps_requests = False
        self.endure("to-otlp.yaml", taken.__len__, self.far.restart, url=self.far.url)
        self.assertEqual(sorted(set(taken)), GOOD)


if __name__ == "__main__":
    unittest.main()
