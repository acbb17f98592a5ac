"""A head and two workers as separate Ray processes, with MinIO as all that they share with the driver.

The nodes run in mount namespaces that hide the driver's folder, which needs Linux and root. The study is the
invented example, with a small training budget. It is run embedded, with --ray and through `ray job submit`,
and then with ten times the storms, to see what the driver itself spends.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import psutil
from harness import print_row, print_table
from minio import minio_bucket, upload
from repeated import repeated_study

import stormscale
from tests.nodes import RAY, free_port, ray_nodes
from tests.studies import COMMAND


def run(label, pipeline, *options, meanwhile=lambda: None):
    """Print a row for one run, with the CPU time and memory of the driver's own process."""
    started = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        driver = psutil.Popen([*COMMAND, "run", pipeline, "--json", *options], stdout=output)
        megabytes = 0
        while driver.status() != psutil.STATUS_ZOMBIE:
            megabytes = max(megabytes, driver.memory_info().rss / 1e6)
            meanwhile()
            time.sleep(0.1)
        seconds, cpu = time.perf_counter() - started, sum(driver.cpu_times()[:2])
        assert driver.wait() == 0
        output.seek(0)
        record = json.load(output)
    assert not record["waiting"] | record["set_aside"], record
    made = sum(len(stage["made"]) for stage in record["stages"].values())
    print_row(label, made, f"{seconds:.1f} s", f"{cpu:.1f} s", f"{megabytes:.0f} MB")


def watch(dashboard, metrics, token, pictures, seen):
    """Once training shows in the metrics, look at the dashboard."""
    if "ray_stormscale_validation_rmse" in seen:
        return
    headers = {"Authorization": f"Bearer {token}"}
    for host, port in zip(["127.0.0.1", "127.0.0.2", "127.0.0.2"], metrics, strict=True):
        with urlopen(Request(f"http://{host}:{port}", headers=headers)) as page:
            seen.update(re.findall(r"^ray_stormscale_\w+", page.read().decode(), re.MULTILINE))
    if "ray_stormscale_validation_rmse" in seen and pictures:
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(extra_http_headers=headers, viewport={"width": 1400, "height": 1600})
            page.goto(f"http://127.0.0.1:{dashboard}/#/jobs/01000000")
            page.wait_for_timeout(8000)
            page.screenshot(path=pictures / "dashboard.png")
    time.sleep(1)


def main(scratch, pictures):
    private, seen = scratch / "driver", set()
    dashboard, *metrics = (free_port() for _ in range(4))
    small, large = (repeated_study(private / str(copies), copies) for copies in (1, 10))
    hiding = "unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {private} && exec "$@"', "-"
    with minio_bucket(scratch / "minio") as bucket, ray_nodes(hiding) as nodes:
        for pipeline in small, large:
            upload(pipeline.parent, url := f"{bucket}/{pipeline.parent.name}")
            pipeline.write_text(pipeline.read_text().replace('"wrf/', f'"{url}/wrf/'))
        print_table(["Run", "Results made", "Time", "Driver's CPU", "Driver's memory"])
        run("24 storms, embedded", small, "--workspace", f"{bucket}/embedded")
        os.environ |= nodes.environment
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        nodes.start_head(
            "--num-cpus=0", f"--dashboard-port={dashboard}", f"--metrics-export-port={metrics[0]}"
        )
        for port in metrics[1:]:
            nodes.start_worker("--num-cpus=1", f"--metrics-export-port={port}")
        arguments = dashboard, metrics, nodes.environment["RAY_AUTH_TOKEN"], pictures, seen
        there = "--ray", nodes.address, "--workspace"
        run("24 storms, cluster", small, *there, f"{bucket}/cluster", meanwhile=lambda: watch(*arguments))
        job = "stormscale", "run", f"{bucket}/1/pipeline.toml", "--workspace", f"{bucket}/job"
        submit = RAY, "job", "submit", f"--address=http://127.0.0.1:{dashboard}", "--"
        subprocess.run([*submit, *job], check=True, stdout=sys.stderr)
        run("240 storms, cluster", large, *there, f"{bucket}/large")
        run("240 storms, nothing new", large, *there, f"{bucket}/large")
        embedded, *others = (
            stormscale.predict(f"{bucket}/{name}", small.with_name("tracks.csv"), storm="2038-yew").wind_speed
            for name in ("embedded", "cluster", "job")
        )
    differences = ", ".join(f"{np.abs(other - embedded).max():.2g}" for other in others)
    print(f"\nLargest difference from the embedded run's wind, with --ray and as a job: {differences} m/s")
    print(f"Metrics seen while it ran: {', '.join(sorted(seen))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=Path, help="a folder for a screenshot of the dashboard")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), parser.parse_args().pictures)
