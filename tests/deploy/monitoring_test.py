"""A real Prometheus and a real grpcurl, against a real server."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
import urllib.parse
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MONITORING = ROOT / "deploy" / "monitoring"
BIN = Path(os.environ["BIN"])
TOOLS = Path(os.environ["BUILD"]) / "tools"
PATH = f"{os.environ['PATH']}:{TOOLS}/debian/usr/bin:{TOOLS}/conda/bin"
PROMETHEUS, PROMTOOL, GRPCURL = (shutil.which(name, path=PATH)
                                 for name in ("prometheus", "promtool", "grpcurl"))
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    with OPENER.open(url, timeout=30) as response:
        return response.read()


def await_match(stream, pattern):
    for line in stream:
        if match := re.search(pattern, line):
            return match[1]
    raise AssertionError(f"no line has {pattern}")


class Monitoring(unittest.TestCase):
    def start(self, *words, **options):
        process = self.enterContext(subprocess.Popen(words, cwd=self.folder, text=True, **options))
        self.addCleanup(process.kill)
        return process

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "tokens").write_text("open-sesame-please ada\n")
        server = self.start(BIN / "spindrift-server", "--listen=127.0.0.1:0", "--http=127.0.0.1:0",
                            "--state-dir=state", "--tokens=tokens", "--log-level=off",
                            stdout=subprocess.PIPE)
        self.address = await_match(server.stdout, "listening on (.*)")
        self.http = await_match(server.stdout, "viewer at http://(.*)/")

    def run_a_scene(self):
        subprocess.run([BIN / "spindrift", "run", ROOT / "examples/surge-front.yaml",
                        "--set=frames=3", "--set=spacing=0.03", "--progress=none",
                        "--token=open-sesame-please", "--server", self.address],
                       check=True)

    @unittest.skipUnless(PROMTOOL, "no promtool")
    def test_promtool_accepts_the_metrics_the_configuration_and_the_rules(self):
        self.run_a_scene()
        metrics = get(f"http://{self.http}/metrics")
        subprocess.run([PROMTOOL, "check", "metrics"], input=metrics, check=True)
        subprocess.run([PROMTOOL, "check", "config", MONITORING / "prometheus.yml"], check=True)
        subprocess.run([PROMTOOL, "test", "rules", ROOT / "tests/deploy/alerts_test.yml"],
                       check=True)
        for name in re.findall(r"spindrift_\w+", (MONITORING / "alerts.yml").read_text()):
            self.assertIn(f"# TYPE {name} ".encode(), metrics)
        manual = (ROOT / "docs/server.md").read_text()
        for name in re.findall(r"# TYPE spindrift_(\w+)", metrics.decode()):
            self.assertIn(f"`{name}`", manual)

    @unittest.skipUnless(PROMETHEUS, "no prometheus")
    def test_every_query_of_the_dashboard_has_data(self):
        shutil.copy(MONITORING / "alerts.yml", self.folder)
        settings = (MONITORING / "prometheus.yml").read_text()
        (self.folder / "prometheus.yml").write_text(
            settings.replace("spindrift:7401", self.http).replace("15s", "1s"))
        prometheus = self.start(PROMETHEUS, "--config.file=prometheus.yml",
                                "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0",
                                stderr=subprocess.PIPE)
        address = await_match(prometheus.stderr, r'msg="Listening on" address=(\S+)')
        await_match(prometheus.stderr, "(ready to receive web requests)")
        panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
        queries = [target["expr"].replace("$__rate_interval", "1m").replace("$instance", ".*")
                   for panel in panels for target in panel["targets"]]
        self.assertGreater(len(queries), 15)

        def has_data(query):
            answer = json.loads(get(f"http://{address}/api/v1/query?"
                                    + urllib.parse.urlencode({"query": query})))
            return any(each["value"][1] != "NaN" for each in answer["data"]["result"])

        deadline = time.monotonic() + 120
        while queries and time.monotonic() < deadline:
            self.run_a_scene()
            time.sleep(0.5)
            queries = [query for query in queries if not has_data(query)]
        self.assertEqual(queries, [])

    @unittest.skipUnless(GRPCURL, "no grpcurl")
    def test_grpcurl_drives_a_session_by_reflection_alone(self):
        def call(method, **request):
            return subprocess.check_output(
                [GRPCURL, "-plaintext", "-H", "authorization: Bearer open-sesame-please", "-d",
                 json.dumps(request), self.address, f"spindrift.v1.Spindrift/{method}"], text=True)

        box = {"box": {"min": [0, 0, 0], "max": [0.2, 0.2, 0.2]}}
        scene = {"frames": 4, "spacing": 0.05,
                 "objects": [{"name": "water", "shape": box, "fluid": {}}]}
        session = json.loads(call("CreateSession", scene=scene))["id"]
        call("RunSession", session=session)
        frames = call("StreamFrames", session=session, headers_only=True)
        self.assertEqual(re.findall(r'"frame": (\d+)', frames), ["1", "2", "3", "4"])
        self.assertEqual(json.loads(call("GetSession", session=session))["state"], "FINISHED")
        call("DeleteSession", session=session)
        self.assertEqual(json.loads(call("ListSessions")), {})


if __name__ == "__main__":
    unittest.main()
