"""Ingest beside tuned xwrf and a bare netCDF4 loop, each as a whole command from start-up to exit.

The peers get a process on every core, and only read five surface fields. stormscale also checks each file,
rotates the wind, differences rain and writes Zarr. xwrf's time is extended from a sample. Each time is
the best of three.
"""

import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from ast import literal_eval
from pathlib import Path

import netCDF4
import numpy as np
import pyproj
from harness import command, measure, options, print_row, print_table

PEER = """
import multiprocessing, sys
{imports}
FIELDS = ["U10", "V10", "T2", "Q2", "PSFC"]
def read(path):
{body}
with multiprocessing.get_context("fork").Pool() as pool:
    pool.map(read, sys.argv[1:])
"""
BARE = PEER.format(
    imports="import netCDF4",
    body="""
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        [file[name][:] for name in FIELDS]""",
)
XWRF = PEER.format(
    imports="import netCDF4, xarray, xwrf",
    body="""
    with netCDF4.Dataset(path) as file:
        unused = set(file.variables) - {*FIELDS, "Times", "XLAT", "XLONG"}
        store = xarray.backends.NetCDF4DataStore(file)
        dataset = xarray.open_dataset(store, drop_variables=unused, decode_times=False)
        dataset.xwrf.postprocess(calculate_diagnostic_variables=False)[FIELDS].load()""",
)
NETCDF4_STORMS, PRODUCTION_FRAMES = 6, 72


def row(label: str, ours: tuple[float, float], files: list[Path], sample: int) -> None:
    bare = measure("-c", BARE, *files, repeats=3)[0]
    few, many = (measure("-c", XWRF, *files[:count], repeats=3)[0] for count in (2, sample))
    xwrf = few + (many - few) * (len(files) - 2) / (sample - 2)
    seconds, megabytes = ours
    cells = [f"{len(files):,}", f"{seconds:.2f} s", f"{megabytes:.0f} MB"]
    cells += [f"{peer:.2f} s ({peer / seconds:.1f}×)" for peer in (bare, xwrf)]
    print_row(label, *cells, sample)


def time_ingest(folder: Path | str, scratch: Path) -> tuple[float, float]:
    return command("ingest", folder, "--to", scratch / "{attempt}.zarr", repeats=3)


def time_run(archive: Path, data: Path, scratch: Path) -> tuple[float, float]:
    pipeline = scratch / "pipeline.toml"
    pipeline.write_text(
        f"[storms]\nfile = '{data}/taiwan/storms.csv'\ntracks = '{data}/taiwan/jma_best_track.txt'\n"
        f"[wrf]\nfiles = '{archive}/**/wrfout_d02_*'\n"
    )
    return command("run", pipeline, "--workspace", scratch / "{attempt}", "--until", "ingest", repeats=3)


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


def write_production_run(header: str, folder: Path) -> list[Path]:
    """Hourly files with noise in their surface fields."""
    folder.mkdir()
    write_production_template(header, template := folder.with_suffix(".nc"))
    paths = [folder / f"wrfout_{hour:03}" for hour in range(PRODUCTION_FRAMES)]
    for hour, path in enumerate(paths):
        subprocess.run(["cp", "--sparse=always", template, path], check=True)
        with netCDF4.Dataset(path, "a") as file:
            stamp = str(np.datetime64(file.START_DATE.replace("_", "T")) + np.timedelta64(hour, "h"))
            file["Times"][0] = np.frombuffer(stamp.replace("T", "_").encode(), "S1")
            noise = np.random.default_rng(hour).uniform(0.99, 1.01, file["U10"].shape[1:])
            for name, mean in {
                "U10": 5,
                "V10": 5,
                "T2": 300,
                "Q2": 0.01,
                "PSFC": 1e5,
                "RAINNC": hour,
            }.items():
                file[name][0] = mean * noise
    return paths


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


def main(data: Path, archive: Path | None, scratch: Path) -> None:
    if not archive:
        archive = scratch / "archive"
        subprocess.run([sys.executable, data.parent / "bin/expand-archive", archive], check=True)
    files, storms = sorted(archive.glob("*/wrfout*")), sorted(archive.iterdir())
    one = sorted(storms[0].iterdir())
    print_table(
        ["Command and input", "Files", "stormscale", "Memory", "Bare loop", "Tuned xwrf", "Its sample"]
    )
    row(f"`run --until ingest`, {len(storms)} storms", time_run(archive, data, scratch), files, 300)
    row("`ingest`, one storm", time_ingest(storms[0], scratch), one, len(one))
    packed = as_netcdf4(
        [path for path in files if path.parent in storms[:NETCDF4_STORMS]], scratch / "netcdf4"
    )
    row("`run --until ingest`, NetCDF4", time_run(scratch / "netcdf4", data, scratch), packed, 50)
    row("`ingest`, one storm, NetCDF4", time_ingest(packed[0].parent, scratch), packed[: len(one)], len(one))
    large = write_production_run((data / "formats/wrf/header_wrf413.cdl").read_text(), scratch / "large")
    size = large[0].stat().st_size / 1e6
    row(f"`ingest`, 340 × 270 cells, {size:.0f} MB a frame", time_ingest(large[0].parent, scratch), large, 24)
    print_table(["One storm from S3", "Bytes fetched", "Requests a file"])
    for label, sample in ("NetCDF3", one), ("NetCDF4", packed[:12]):
        share, requests = fetched_share(sample, label.lower(), scratch)
        print_row(label, f"{share:.1%}", f"{requests / len(sample):.1f}")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument(
        "--archive", type=Path, help="the output of expand-archive; by default it is made (5 GB)"
    )
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(chosen.data, chosen.archive and chosen.archive.resolve(), Path(folder))
