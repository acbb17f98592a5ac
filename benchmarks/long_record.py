"""Time and peak memory of `benchmark` on a year of invented one-minute means and peaks.

It calls the Python function, which does all that the command does and also returns every table. Linux only.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from harness import options, print_table
from scipy.signal import lfilter

CALL = "import sys, stormscale; stormscale.benchmark(*sys.argv[1:3], models=sys.argv[3] or None)"


def invent(days):
    slow, gusts, peaks = np.random.default_rng(0).normal(size=(3, days * 1440))
    mean = 6 * np.exp(lfilter([0.02], [1, -0.999], slow) + lfilter([0.08], [1, -0.6], gusts))
    times = pd.date_range("2031-01-01", periods=len(mean), freq="min", tz="UTC", name="time")
    return pd.DataFrame({"mean": mean, "peak": mean * (1.2 + 0.15 * np.abs(peaks))}, times).round(1)


def watch(command):
    """For each process of a command, its name, its processor seconds and its peak resident memory in MB."""
    main, seen = psutil.Popen(command, stdout=subprocess.DEVNULL), {}
    while main.poll() is None:
        for process in [main, *main.children(recursive=True)]:
            with suppress(psutil.Error, OSError, IndexError):
                peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                name = "the caller" if process == main else process.name()
                seen[process.pid] = name, round(sum(process.cpu_times()[:2])), round(peak * 1.024 / 1000)
        time.sleep(0.25)
    if main.returncode:
        sys.exit(main.returncode)
    return sorted(seen.values(), key=lambda row: -row[-1])


def main():
    parser = options(__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--models", default="")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        invent(chosen.days).to_csv(record := f"{folder}/mast.csv")
        started = time.perf_counter()
        processes = watch([sys.executable, "-c", CALL, record, f"{folder}/out", chosen.models])
        print(f"{chosen.days} days took {time.perf_counter() - started:.0f} s.")
    print_table(["Process", "Processor time (s)", "Peak memory (MB)"], processes[:6])


if __name__ == "__main__":
    main()
