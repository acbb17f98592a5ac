"""The simulated study on an archive of a finer grid: its time, its memory and its error.

Linux only. A process's data is its anonymous memory, which leaves out the libraries' code.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil
from harness import options, print_table
from study import GRID, show

import stormscale
from stormscale.workspace.results import Key, Results
from stormscale.workspace.runs import read_runs


def watch(command):
    """The most MB of data that each kind of process held, and the most memory of all together."""
    main, peaks = psutil.Popen(command, stdout=subprocess.DEVNULL), defaultdict(float)
    while main.poll() is None:
        data, code = [0], [0]
        for process in [main, *main.children(recursive=True)]:
            with suppress(psutil.Error, OSError, KeyError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                sizes = {kind: int(kb) / 1000 for kind, kb in re.findall(r"Rss(\w+):\s+(\d+)", status)}
                name = "driver" if process == main else "worker" if "ray::" in process.name() else "other"
                peaks[name] = max(peaks[name], sizes["Anon"])
                data.append(sizes["Anon"])
                code.append(sizes["File"] + sizes["Shmem"])
        peaks["all together"] = max(peaks["all together"], sum(data) + max(code))
        time.sleep(0.5)
    if main.returncode:
        sys.exit(main.returncode)
    return peaks


parser = options(__doc__)
parser.add_argument("archive", type=Path, help="the Taiwan runs, interpolated to the finer grid")
parser.add_argument("--workspace")
chosen = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    text = (chosen.data / "taiwan/simulated.toml").read_text().partition("[benchmark]")[0]
    text = re.sub(r'= "(.*\.(csv|txt))"', rf'= "{chosen.data}/taiwan/\1"', text)
    (pipeline := Path(scratch, "fine.toml")).write_text(
        text.replace('"wrf/', f'"{chosen.archive.resolve()}/')
    )
    print("check expects", stormscale.check(pipeline).facts["A first run"], flush=True)
    workspace, started = chosen.workspace or f"{scratch}/workspace", time.perf_counter()
    peaks = watch([sys.executable, "-m", "stormscale", "run", pipeline, "--workspace", workspace])
    record = read_runs(workspace)[-1]
    times = {"whole": time.perf_counter() - started} | {
        name: one["seconds"] for name, one in record.stages.items()
    }
    print_table(times, [[f"{seconds:.0f} s" for seconds in times.values()]])
    print_table(peaks, [[f"{megabytes:.0f} MB" for megabytes in peaks.values()]])
    (key,) = [Key(**key) for key in record.results if (key["stage"], key["name"]) == ("train", "tables")]
    scores = Results(f"{workspace}/results").find(key).read_table("scores.parquet")
    show(scores.query("main and split != 'training'"), f"split model {GRID}")
