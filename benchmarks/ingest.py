"""Ingest: what each further file costs beside the peers, a large storm's memory, and the cost of S3.

`speed` times two numbers of files, each the best of three, and divides the difference. The peers get a
process on every core, and only read five surface fields. stormscale also checks each file, rotates the wind,
differences rain and writes Zarr. `s3` needs `minio` on PATH.
"""

import logging
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from ast import literal_eval
from datetime import timedelta
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pyproj
import xarray as xr
from harness import command, options, print_row, print_table, timed
from minio import minio_bucket, upload
from repeated import repeated_study

import stormscale
from tests.wrfout import START, TAIWAN, age, write_wrfout

FIELDS = ["U10", "V10", "T2", "Q2", "PSFC"]
XWRF_FILES = 4, 24
LARGE_SIDE, LARGE_DAYS = 400, 33  # With eight fields, 4 GB.


def bare_loop(path: Path) -> None:
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        [file[name][:] for name in FIELDS]


def tuned_xwrf(path: Path) -> None:
    import xwrf  # noqa: F401

    with netCDF4.Dataset(path) as file:
        unused = set(file.variables) - {*FIELDS, "Times", "XLAT", "XLONG"}
        store = xr.backends.NetCDF4DataStore(file)
        dataset = xr.open_dataset(store, drop_variables=unused, decode_times=False)
        dataset.xwrf.postprocess(calculate_diagnostic_variables=False)[FIELDS].load()


def further_ms(work, files: list[Path], few: int) -> float:
    seconds = [min(timed(work, part)[0] for _ in range(3)) for part in (files[:few], files)]
    return 1000 * (seconds[1] - seconds[0]) / (len(files) - few)


def hourly_copies(template: Path, folder: Path, count: int, fields) -> list[Path]:
    """Hourly files of one run, with the values of `fields(hour)`."""
    folder.mkdir()
    paths = [folder / f"wrfout_{hour:03}" for hour in range(count)]
    for hour, path in enumerate(paths):
        subprocess.run(["cp", "--sparse=always", template, path], check=True)
        with netCDF4.Dataset(path, "a") as file:
            stamp = str(np.datetime64(file.START_DATE.replace("_", "T")) + np.timedelta64(hour, "h"))
            file["Times"][0] = np.frombuffer(stamp.replace("T", "_").encode(), "S1")
            for name, values in fields(hour).items():
                file[name][0] = values
    return paths


def noisy_fields(hour: int, shape: tuple[int, int]) -> dict[str, np.ndarray]:
    noise = np.random.default_rng(hour).uniform(0.99, 1.01, shape)
    means = {"U10": 5, "V10": 5, "T2": 300, "Q2": 0.01, "PSFC": 1e5, "RAINNC": hour}
    return {name: mean * noise for name, mean in means.items()}


def as_netcdf4(files: list[Path], folder: Path) -> list[Path]:
    """The same frames, compressed as WRF 4 does it."""
    template, copies = folder / "template", [folder / path.parent.name / path.name for path in files]
    folder.mkdir()
    with netCDF4.Dataset(files[0]) as source, netCDF4.Dataset(template, "w") as target:
        for name, dimension in source.dimensions.items():
            target.createDimension(name, None if dimension.isunlimited() else len(dimension))
        target.setncatts(source.__dict__)
        for name, variable in source.variables.items():
            copy = target.createVariable(name, variable.dtype, variable.dimensions, zlib=True, complevel=2)
            copy.setncatts(variable.__dict__)
            copy[:] = variable[:]
    for path, copy in zip(files, copies, strict=True):
        copy.parent.mkdir(exist_ok=True)
        with netCDF4.Dataset(path) as source, netCDF4.Dataset(shutil.copyfile(template, copy), "a") as target:
            target.setncatts(
                {name: source.getncattr(name) for name in ("START_DATE", "SIMULATION_START_DATE")}
            )
            for name in "Times", "U10", "V10", "T2", "Q2", "PSFC":
                target[name][:] = source[name][:]
    return copies


def write_production_template(header: str, path: Path) -> None:
    """A sparse NetCDF3 file with the variables of a CDL header, empty but for its positions."""
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as file:
        file.set_fill_off()
        for name, size in re.findall(r"^\t(\w+) = (\w+) ;", header, re.MULTILINE):
            file.createDimension(name, None if size == "UNLIMITED" else int(size))
        for kind, name, dimensions in re.findall(r"^\t(float|int|char) (\w+)\((.*)\)", header, re.MULTILINE):
            file.createVariable(
                name, {"float": "f4", "int": "i4", "char": "S1"}[kind], dimensions.split(", ")
            )
        for name, key, text in re.findall(r"^\t\t(\w*):(\S+) = (.*?)f? ;", header, re.MULTILINE):
            (file[name] if name else file).setncattr(key, literal_eval(text))
        rows, columns = np.indices(file["U10"].shape[1:])
        cone = pyproj.Proj(
            proj="lcc", lat_1=file.TRUELAT1, lat_2=file.TRUELAT2, lon_0=file.STAND_LON, R=6_370_000
        )
        x, y = cone(file.CEN_LON, file.CEN_LAT)
        file["XLONG"][0], file["XLAT"][0] = cone(x + file.DX * columns, y + file.DY * rows, inverse=True)


def fetched_share(files: list[Path], bucket: str, scratch: Path) -> tuple[float, int]:
    """The share of the files' bytes that an S3 server on loopback sends for one ingest, and the requests."""
    import s3fs
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    moto, sent = DomainDispatcherApplication(create_backend_app), []

    def counting(environ: dict, start_response: object) -> list[bytes]:
        body = b"".join(moto(environ, start_response))
        sent.append(len(body))
        return [body]

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, counting, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.port}", "AWS_EC2_METADATA_DISABLED": "true"}
    os.environ |= {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    s3 = s3fs.S3FileSystem(skip_instance_cache=True)
    s3.mkdir(bucket)  # Buckets outlive a server, so each sample needs its own.
    for path in files:
        s3.pipe_file(f"{bucket}/{path.name}", path.read_bytes())
    sent.clear()
    command("ingest", f"s3://{bucket}", "--to", scratch / "{attempt}.zarr")
    server.shutdown()
    return sum(sent) / sum(path.stat().st_size for path in files), len(sent)


def speed(data: Path, scratch: Path) -> None:
    def ingest(files: list[Path]) -> None:
        stormscale.ingest(files, Path(tempfile.mkdtemp(dir=scratch), "wind.zarr"))

    def run(files: list[Path]) -> None:
        pipeline = Path(tempfile.mkdtemp(dir=scratch), "pipeline.toml")
        folders = sorted({str(path.parent) for path in files})
        pipeline.write_text(
            f"[storms]\ntracks = '{data}/taiwan/jma_best_track.txt'\n[wrf]\nfiles = {folders}"
        )
        stormscale.run(pipeline, until="ingest")

    with multiprocessing.get_context("fork").Pool() as pool:
        subprocess.run(
            [sys.executable, data.parent / "bin/expand-archive", scratch / "storms", "8"], check=True
        )
        storms = [age(path) for path in sorted(scratch.glob("storms/*/wrfout*"))]
        first = sum(path.parent == storms[0].parent for path in storms)
        small = hourly_copies(storms[5], scratch / "small", 500, lambda hour: {})
        write_production_template((data / "formats/wrf/header_wrf413.cdl").read_text(), scratch / "large.nc")
        large = hourly_copies(
            scratch / "large.nc", scratch / "large", 110, lambda hour: noisy_fields(hour, (340, 270))
        )
        cases = {
            "One run, 42 × 45 cells": (ingest, small, 100),
            "One run, 340 × 270 cells": (ingest, large, 22),
            "One run, 42 × 45 cells, NetCDF4": (ingest, as_netcdf4(small[:60], scratch / "netcdf4"), 10),
            "A store for every 49 files, 42 × 45 cells": (run, storms, first),
        }
        peers = ["Bare loop (ms)", "Its ratio", "Tuned xwrf (ms)", "Its ratio"]
        print_table(["Each further file", "stormscale (ms)", *peers])
        for label, (work, files, few) in cases.items():
            ours = further_ms(work, files, few)
            bare = further_ms(lambda part: pool.map(bare_loop, part), files, few)
            xwrf = further_ms(lambda part: pool.map(tuned_xwrf, part), files[: XWRF_FILES[1]], XWRF_FILES[0])
            print_row(label, ours, bare, bare / ours, xwrf, xwrf / ours)


def memory(data: Path, scratch: Path) -> None:
    """One invented storm that circles a large domain for a month."""
    shape, where = (LARGE_SIDE, LARGE_SIDE), TAIWAN | {"DX": 2000.0, "DY": 2000.0}
    for day in range(LARGE_DAYS):
        leads = range(24 * day, 24 * day + 24)
        write_wrfout(
            scratch / f"wrf/wrfout_{day:02}", leads, shape=shape, where=where, **noisy_fields(day, shape)
        )
    hours = np.arange(0, 24 * LARGE_DAYS + 1, 6)
    track = {"name": "Large", "time": [START + timedelta(hours=int(hour)) for hour in hours]}
    track |= {"lat": 25 + np.sin(hours / 24), "lon": 122 + np.cos(hours / 24), "pressure_hpa": 950}
    pd.DataFrame(track | {"max_wind_ms": 40, "radius_km": 300}).to_csv(scratch / "tracks.csv", index=False)
    (scratch / "stations.csv").write_text("station,lat,lon\nA,25,122\nB,23,120\nC,27,124\n")
    (pipeline := scratch / "pipeline.toml").write_text(
        "[storms]\ntracks = 'tracks.csv'\n[wrf]\nfiles = 'wrf'\n[stations]\nfile = 'stations.csv'"
    )
    size = sum(path.stat().st_size for path in scratch.glob("wrf/*")) / 1e9
    seconds, megabytes = command("run", pipeline, "--until", "features", "--workers", 2)
    print_table(
        ["Storm (GB)", "Time (s)", "Memory with two workers (MB)"], [[size, seconds, round(megabytes)]]
    )


def s3(data: Path, scratch: Path) -> None:
    print_table(["`run --until features`", "Disk (s)", "S3 (s)", "Ratio"])
    with minio_bucket(scratch / "minio") as bucket:
        for copies in 1, 3:
            study = repeated_study(scratch / str(copies), copies).parent
            upload(study, f"{bucket}/{copies}")
            disk, remote = (
                command("run", f"{place}/pipeline.toml", "--until", "features")[0]
                for place in (study, f"{bucket}/{copies}")
            )
            print_row(f"{24 * copies} storms", disk, remote, remote / disk)


def fetched(data: Path, scratch: Path) -> None:
    subprocess.run([sys.executable, data.parent / "bin/expand-archive", scratch / "storms", "1"], check=True)
    files = sorted(scratch.glob("storms/*/wrfout*"))
    print_table(["One storm from S3", "Bytes fetched", "Requests a file"])
    for label, sample in ("NetCDF3", files), ("NetCDF4", as_netcdf4(files[:12], scratch / "netcdf4")):
        share, requests = fetched_share(sample, label.lower(), scratch)
        print_row(label, f"{share:.1%}", f"{requests / len(sample):.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, memory, s3, fetched)}
    parser = options(__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, help="by default, all")
    chosen = parser.parse_args()
    logging.getLogger("stormscale").setLevel(logging.ERROR)
    for name in chosen.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](chosen.data, Path(folder))
