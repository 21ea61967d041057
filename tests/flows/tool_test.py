"""Runs the example flows with the millrace tool, as an operator does."""

import json
import os
import pty
import random
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from harness import ROOT, SOAK, Broker, Process, Topic, Verdict, generate, judge, program, wait_for_more, wait_until

FLOWS = ROOT / "examples/flows"
RELAY = """
steps:
  in: {type: TailFile, files: in.txt, poll_interval: 5 ms, to: out}
  out: {type: AppendFile, path: out.txt}
failures: out
"""


class ToolTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def tool(self, *arguments, status=0):
        command = [program("millrace"), *arguments]
        result = subprocess.run(command, cwd=self.directory, capture_output=True, text=True, timeout=240, check=False)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def start(self, flow, *flags):
        command = (program("millrace"), "run", flow, "--state", self.directory / "state", *flags)
        return self.enterContext(Process(*command, log=self.directory / "run.log"))

    def reload(self, run):
        """Returns what it says of that."""
        before = len(run.log())
        run.child.send_signal(signal.SIGHUP)
        wait_until(lambda: "reloaded" in run.log()[before:] or not run.is_running(), "it reloads", pause=0.002)
        return run.log()[before:]

    def write(self, name, text, mode="w"):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        with path.open(mode) as file:
            file.write(text)
        return path

    def read(self, name):
        path = self.directory / name
        return path.read_text() if path.exists() else ""


class LocalTest(ToolTest):
    def test_the_examples_pass_their_own_tests(self):
        tests = sorted(FLOWS.glob("*.test.yaml"))
        self.assertRegex(self.tool("test", *tests), r"[1-9]\d* passed, 0 failed")

    def test_a_test_that_fails_says_how(self):
        self.write("flow.yaml", RELAY)
        self.write("tests.yaml", "flow: flow.yaml\ntests: {one: {given: {in: a}, expect: {out: b}}}")
        self.assertRegex(self.tool("test", "tests.yaml", status=1), "FAILED one\n.*did not get b\n.*not to get a\n")

    def test_the_first_flow_of_the_manual_and_its_test(self):
        blocks = [part.split("```")[0] for part in (ROOT / "docs/yaml-flows.md").read_text().split("```yaml\n")[1:]]
        self.write("orders.yaml", blocks[0])
        self.write("orders.test.yaml", next(block for block in blocks if block.startswith("flow:")))
        self.write("orders.csv", "id,item\n1,tea\n2,jam,extra\n")
        self.assertEqual(self.tool("check", "orders.yaml"), "orders.yaml: no mistakes in 4 steps\n")
        self.tool("test", "orders.test.yaml")
        for _ in range(2):
            self.tool("run", "orders.yaml", "--state", "state", "--drain")
        self.assertEqual(self.read("orders.jsonl"), '{"id":"1","item":"tea"}\n')
        self.assertEqual(self.read("rejected.txt"), "2,jam,extra\n")

    def test_the_log_job_goes_on_after_a_kill_and_sums_up(self):
        paths = {name: self.directory / name for name in ("input", "output", "rejected")}
        generate(paths["input"], 5000)
        with self.start(FLOWS / "log-job.yaml", *(f"--set={name}={path}" for name, path in paths.items())):
            wait_until(lambda: self.read("output"), "it writes")
        # These paths start at the working directory.
        command = ("run", FLOWS / "log-job.yaml", "--state=state", "--drain", *(f"--set={n}={n}" for n in paths))
        self.tool(*command)
        before = [self.read(name).count("\n") for name in ("output", "rejected")]
        generate(paths["input"], 2000, first_id=5000)
        summary = self.tool(*command)

        self.assertEqual(judge(7000, paths["output"], paths["rejected"]), Verdict())
        good, bad = self.read("output").count("\n") - before[0], self.read("rejected").count("\n") - before[1]
        self.assertIn(f"2,000 records in, {good:,} out, {bad} rejected", summary)

    def test_mistakes_are_listed_and_nothing_is_started(self):
        self.write("flow.yaml", RELAY.replace("files:", "file:").replace("to: out", "to: uot"))
        expected = [
            "flow.yaml:3: steps.in.to: there is no step 'uot'; did you mean 'out'?",
            "flow.yaml:3: steps.in: unknown key 'file'; did you mean 'files'?",
        ]
        self.assertEqual(self.tool("check", "flow.yaml", status=1).splitlines(), expected)
        self.assertEqual(self.tool("run", "flow.yaml", "--state", "state", status=1).splitlines(), expected)
        self.write("flow.yaml", RELAY)
        self.assertIn("give --state", self.tool("run", "flow.yaml", status=1))
        self.assertIn("leave out --drain", self.tool("run", "flow.yaml", "--state", "state", "--drain", status=1))
        self.assertNotIn("hunter2", self.tool("check", "flow.yaml", "--set", "hunter2", status=2))
        self.assertEqual([path.name for path in self.directory.iterdir()], ["flow.yaml"])

    def test_it_serves_the_monitor_and_stops_on_sigterm(self):
        self.write("in.txt", "a\nb\n")
        run = self.start(self.write("flow.yaml", RELAY), "--monitor", 0)
        wait_until(lambda: run.step("out")["flow_files_in"] > 0, "the lines are delivered")
        self.assertEqual(run.stop(), 0)
        self.assertIn("2 records in, 2 out, 0 rejected", run.log())

    def test_a_stop_leaves_windows_open(self):
        total = "total: {type: AggregateRecord, time: t, lateness: 0, to: {success: out, late: out}}"
        flow = self.write("flow.yaml", RELAY.replace("to: out}", "to: total}\n  " + total))
        for moment in ("09:00:01", "09:00:02", "09:01:00"):
            self.write("in.txt", f'{{"t": "2020-03-14T{moment}Z"}}\n', "a")
            run = self.start(flow, "--monitor", 0)
            wait_until(lambda run=run: run.step("total")["flow_files_in"] > 0, "the record is counted")
            if moment == "09:01:00":
                wait_until(lambda: self.read("out.txt"), "the first window closes")
            self.assertEqual(run.stop(signal.SIGTERM), 0)
        self.assertEqual([json.loads(line).get("count") for line in self.read("out.txt").splitlines()], [2])

    def test_a_reload_reads_a_script_again_and_a_bad_file_changes_nothing(self):
        yaml = RELAY.replace("to: out}", "to: mark}\n  mark: {type: ExecuteScript, path: mark.lua, to: out}")
        self.write("mark.lua", "function on_record(record) record.mark = 1 end")
        run = self.start(self.write("flow.yaml", yaml))

        def next_mark():
            before = self.read("out.txt")
            self.write("in.txt", "{}\n", "a")
            wait_until(lambda: self.read("out.txt") != before, "the record is written")
            return json.loads(self.read("out.txt").splitlines()[-1])["mark"]

        self.assertEqual(next_mark(), 1)
        self.assertIn("no step was restarted", self.reload(run))
        self.write("mark.lua", "function on_record(record) record.mark = 2 end")
        self.assertTrue(self.reload(run).endswith("; restarted 'mark'\n"))
        self.assertEqual(next_mark(), 2)

        lookup = "  look: {type: LookupRecord, key: a, file: none.csv, to: out}\n  out:"
        for bad, complaint in [
            (yaml.replace("path: mark", "paht: mark"), "flow.yaml:4: steps.mark: unknown key 'paht'"),
            (yaml + "engine: {max_threads: 3}", "restart instead"),
            (yaml.replace("  in:", "  input:"), "name it under 'rename'"),
            (yaml.replace("lua, to: out", "lua, to: look").replace("  out:", lookup), "'look' cannot start"),
        ]:
            self.write("flow.yaml", bad)
            self.assertRegex(self.reload(run), f"{complaint}.*\n.* was not reloaded")
            self.assertEqual(next_mark(), 2)
        self.write("flow.yaml", yaml.replace("  in:", "  input:") + "rename: {in: input}")
        self.assertIn("renamed 'in' to 'input'", self.reload(run))
        self.assertEqual(next_mark(), 2)
        self.assertEqual(run.stop(), 0)
        self.assertIn("7 records in, 7 out, 0 rejected", run.log())

    def test_a_hundred_reloads_under_load_with_kills_lose_and_repeat_nothing(self):
        chance = random.Random(1)

        def flow(number):
            # Every other flow has one more step. The redirects are for a kill that comes before the signal is seen.
            has_extra = number % 2 == 1
            size = {"batch_size": 100 + number // 3}
            steps = {
                "in": {"type": "TailFile", "files": "in.txt", "poll_interval": "1 ms", "to": "first"},
                "first": {"type": "ConvertRecord", "to": "extra" if has_extra else "last"},
                "last": {"type": "ConvertRecord", **size, "to": "out"},
                "out": {"type": "AppendFile", "path": "out.txt", "rotate_size": f"{1 + number // 7} GiB"},
                "bad": {"type": "AppendFile", "path": "bad.txt"},
            }
            redirect = {"first->extra": "first->last", "extra->last": "first->last"}
            if has_extra:
                steps["extra"] = {"type": "ConvertRecord", "to": "last"}
                redirect = {"first->last": "extra->last"}
            return self.write("flow.yaml", json.dumps({"steps": steps, "failures": "bad", "redirect": redirect}))

        def start(number):
            run = self.start(flow(number), "--monitor", 0)
            wait_until(lambda: "the monitor is at" in run.log() or not run.is_running(), "it runs", pause=0.002)
            return run

        count = 2000 if SOAK else 50
        run = start(0)
        for number in range(1, 111):
            self.write("in.txt", "".join(f'{{"n":{n}}}\n' for n in range((number - 1) * count, number * count)), "a")
            flow(number)
            if number % 11 != 0:
                self.assertIn("millrace: reloaded", self.reload(run))
                continue
            run.child.send_signal(signal.SIGHUP)
            time.sleep(chance.random() * 0.03)
            run.kill()
            run = start(number)
        wait_until(lambda: self.read("out.txt").count("\n") >= 110 * count, "all is delivered")
        self.assertEqual(run.stop(), 0)
        self.assertTrue(self.read("out.txt") == self.read("in.txt"))

    def test_a_terminal_shows_progress(self):
        self.write("in.txt", "a\n")
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        command = [program("millrace"), "run", self.write("flow.yaml", RELAY), "--state", self.directory / "state"]
        with subprocess.Popen(command, stderr=terminal) as run:
            os.close(terminal)
            shown = b""
            try:
                while b"1 record in, 1 out, 0 rejected; " not in shown:
                    shown += os.read(reader, 1000)
            finally:
                run.terminate()
        self.assertEqual(run.returncode, 0)


class KafkaTest(ToolTest):
    def test_the_router_loses_and_repeats_nothing_through_a_kill(self):
        broker = Broker()
        source, dead, *routes = (Topic(broker, 1) for _ in range(4))
        values = {"brokers": broker.address, "topic": source.name, "dead_letters": dead.name, "group": source.name}
        flags = [f"--set={name}={value}" for name, value in values.items()]
        lines = [json.dumps({"id": number, "to": routes[number % 2].name}) for number in range(4000)]
        source.load(self.write("input", "\n".join(lines[:2000]) + "\n"))
        with self.start(FLOWS / "kafka-router.yaml", *flags):
            wait_for_more(lambda: routes[0].offsets()[1], 0, "it publishes")
        source.load(self.write("input", "\n".join([*lines[1900:], "not JSON"]) + "\n"))
        self.tool("run", FLOWS / "kafka-router.yaml", "--state", "state", "--drain", *flags)

        for place, topic in enumerate(routes):
            self.assertEqual(topic.dump(self.directory / "out").read_text().splitlines(), lines[place::2])
        letter = dead.dump(self.directory / "dead", "-f", "%s %h").read_text()
        self.assertRegex(letter, "^not JSON failure.reason=.*,kafka.offset=4100$")

    def test_reloads_do_not_rebalance_an_untouched_consumer_and_repeat_nothing(self):
        broker = Broker()
        source, dead, route = (Topic(broker, 1) for _ in range(3))
        values = {"brokers": broker.address, "topic": source.name, "dead_letters": dead.name, "group": source.name}
        plain = (FLOWS / "kafka-router.yaml").read_text()
        longer = plain.replace(
            "to: once", "to: check\n  check: {type: ValidateRecord, to: {valid: once, invalid: once}}"
        )
        flow = self.write("flow.yaml", plain)
        run = self.start(flow, "--monitor", 0, *(f"--set={name}={value}" for name, value in values.items()))
        lines = []

        def send_more():
            fresh = [json.dumps({"id": len(lines) + number, "to": route.name}) for number in range(500)]
            source.load(self.write("input", "\n".join(fresh) + "\n"))
            lines.extend(fresh)

        send_more()
        wait_until(lambda: source.offsets(source.name)[0] > 0, "it commits")
        for yaml in [longer, plain] * 5:
            send_more()
            self.write("flow.yaml", yaml)
            self.assertRegex(self.reload(run), r"reloaded \S+; (added|removed) 'check'(?!.*'in')")
        self.assertEqual(run.step("in")["counters"]["assignments"], 1)

        # A publisher shares the consumer's transactions, so the two are replaced together.
        send_more()
        self.write("flow.yaml", plain.replace('topic: "${to}"', 'topic: "${to}", keep_timestamps: false'))
        self.assertIn("restarted 'in', 'out', 'dead letters'", self.reload(run))
        send_more()
        wait_until(lambda: source.offsets(source.name)[0] == len(lines), "all is committed")
        self.assertEqual(run.stop(), 0)
        self.assertEqual(route.dump(self.directory / "out").read_text().splitlines(), lines)


if __name__ == "__main__":
    unittest.main()
