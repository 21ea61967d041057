"""Runs the short examples, each in an empty directory."""

import json
import re
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import ROOT, Broker, KafkaJob, Topic, program, wait_for_more, wait_until


class ExampleTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_example(self, name, *arguments):
        command = [program(name), *arguments]
        return subprocess.run(command, cwd=self.directory, check=True, stdout=subprocess.PIPE, text=True).stdout

    def lines(self, name):
        path = self.directory / name
        return path.read_text().splitlines() if path.exists() else []


class LocalTest(ExampleTest):
    def test_the_asio_service_accepts_and_ships_each_order(self):
        news = [(f"accepted order {n}", f"shipped order {n} from seoul") for n in range(1, 6)]
        self.assertCountEqual(self.run_example("asio-service").splitlines(), [line for pair in news for line in pair])

    def test_every_program_answers_help_and_does_nothing_else(self):
        lists = "".join(path.read_text() for path in ROOT.glob("examples/*/CMakeLists.txt"))
        names = re.findall(r"millrace_add_program\(([\w-]+)", lists)
        self.assertGreater(len(names), 10)
        for name in names:
            with self.subTest(name):
                self.assertRegex(self.run_example(name, "--help"), "(?i)usage|options:")
                self.assertEqual(list(self.directory.iterdir()), [])

    def test_the_custom_processor_passes_its_own_test(self):
        self.assertEqual(self.run_example("drop-repeats-test"), "passed\n")

    def test_the_record_step_passes_its_own_test(self):
        self.assertEqual(self.run_example("split-orders-test"), "passed\n")

    def test_the_custom_sink_survives_an_outage_a_hang_up_and_refusals(self):
        lines = [f"bad {n}" if n % 500 == 7 else f"line {n}" for n in range(2500)]
        (self.directory / "lines.txt").write_text("".join(f"{line}\n" for line in lines))
        server = self.enterContext(socket.socket())
        server.bind(("127.0.0.1", 0))
        server.settimeout(60)
        command = [program("custom-sink"), "127.0.0.1", str(server.getsockname()[1])]
        example = self.enterContext(subprocess.Popen(command, cwd=self.directory, stderr=subprocess.PIPE, text=True))
        self.addCleanup(example.kill)
        self.assertIn("Connection refused", example.stderr.readline())

        server.listen()
        answered = []
        while len(answered) < len(lines):
            with server.accept()[0] as client, client.makefile() as requests:
                for request in requests:
                    answered.append(request.strip())
                    client.sendall(b"no use\n" if request.startswith("bad") else b"OK\n")
                    if len(answered) == 300:
                        # Closing with lines unread would reset the connection, and could destroy the answers.
                        client.shutdown(socket.SHUT_WR)
                        requests.read()
        self.assertEqual(example.wait(60), 0)
        self.assertEqual(answered, lines)
        self.assertEqual(self.lines("refused.txt"), [line for line in lines if line.startswith("bad")])

    def test_the_script_sorts_lines(self):
        (self.directory / "lines.txt").write_text("INFO up\nERROR down\nINFO up again\n")
        self.run_example("lua-script")
        self.assertEqual(self.lines("errors.txt"), ["ERROR down"])
        self.assertEqual(self.lines("other.txt"), ["INFO up", "INFO up again"])

    def test_a_dropped_order_is_replayed(self):
        self.assertRegex(
            self.run_example("lineage-and-replay"), r"^order 17\n  RECEIVE at in\n  DROP at check\n  REPLAY"
        )

    def test_asking_tail_logs_for_help_starts_nothing(self):
        self.assertIn("usage: tail-logs", self.run_example("tail-logs", "--help"))
        self.assertEqual(list(self.directory.iterdir()), [])

    def test_logs_are_followed_through_rotation(self):
        log = self.directory / "logs/shop.log"
        log.parent.mkdir()
        log.write_text("2026-01-02T03:04:05Z INFO first\nnonsense\n")
        with subprocess.Popen([program("tail-logs")], cwd=self.directory, stdin=subprocess.PIPE) as example:
            wait_until(lambda: self.lines("all.jsonl"), "the first line is collected")
            log.rename(log.with_suffix(".old"))
            log.write_text("2026-01-02T03:04:06Z WARN second\n")
            wait_until(lambda: len(self.lines("all.jsonl")) == 2, "the second line is collected")
        self.assertEqual(example.returncode, 0)
        self.assertEqual([json.loads(line)["text"] for line in self.lines("all.jsonl")], ["first", "second"])
        self.assertEqual(self.lines("unparsed.txt"), ["nonsense"])


class KafkaTest(ExampleTest):
    def test_a_second_run_of_exactly_once_repeats_nothing(self):
        broker = Broker()
        (self.directory / "input").write_text('{"id":1,"user":"mina"}\nnot JSON\n')
        job = KafkaJob(broker, Topic(broker).load(self.directory / "input"))
        for _ in range(2):
            self.run_example("exactly-once", broker.address, job.source.name, job.output.name, job.rejected.name)
        self.assertEqual(job.output.dump(self.directory / "output").read_text(), '{"id":1}\n')
        self.assertEqual(job.rejected.dump(self.directory / "rejected").read_text(), "not JSON\n")

    def test_the_router_loses_and_repeats_nothing_through_kills(self):
        broker = Broker()
        source, dead, *routes = (Topic(broker, 1) for _ in range(4))
        command = [program("topic-router"), broker.address, source.name, dead.name]
        expected = {topic.name: [] for topic in routes}
        dead_offsets = []
        sent = 0

        def send_more(first_id):
            nonlocal sent
            lines = []
            for number in range(first_id, first_id + 3000):
                if number % 500 == 7:
                    dead_offsets.append(sent + len(lines))
                    lines.append(f"not JSON {number}")
                    continue
                to = routes[number % 3 // 2].name
                expected[to].append(json.dumps({"id": number, "to": to}))
                lines.append(expected[to][-1])
            # Repeats of the first run's records, which only the state can tell.
            lines += expected[routes[0].name][:100]
            sent += len(lines)
            (self.directory / "input").write_text("\n".join(lines) + "\n")
            source.load(self.directory / "input")

        for kill in range(6):
            send_more(3000 * kill)
            committed, written = source.offsets("routers")[0], routes[0].offsets()[1]
            with subprocess.Popen(command, cwd=self.directory, stderr=subprocess.DEVNULL) as router:
                # In turn, while a transaction is open and just after its commit.
                if kill % 2 == 0:
                    wait_for_more(lambda: routes[0].offsets()[1], written + 1, "it publishes", pause=0.002)
                else:
                    wait_for_more(lambda: source.offsets("routers")[0], committed, "it commits", pause=0.002)
                router.kill()
        self.run_example("topic-router", *command[1:])

        for topic in routes:
            self.assertEqual(topic.dump(self.directory / "out").read_text().splitlines(), expected[topic.name])
        letters = dead.dump(self.directory / "dead", "-f", "%h\n").read_text().splitlines()
        self.assertEqual(len(letters), len(dead_offsets))
        for headers, offset in zip(letters, dead_offsets, strict=True):
            self.assertRegex(headers, rf"^failure.reason=\D*{offset}: .*,kafka.offset={offset}$")


if __name__ == "__main__":
    unittest.main()
