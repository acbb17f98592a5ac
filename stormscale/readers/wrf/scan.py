"""What a file holds, learnt from its header, its times and its positions."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from stormscale import storage
from stormscale.errors import InputError, suggestion
from stormscale.geo.grid import Grid
from stormscale.readers.wrf.fields import RAIN, SOURCES, WIND
from stormscale.readers.wrf.netcdf import ForeignError, NetCdf, UnfinishedError, UnreachableError, in_parallel
from stormscale.readers.wrf.opening import open_netcdf
from stormscale.readers.wrf.placing import frame_grids
from stormscale.readers.wrf.times import frame_times, start_of
from stormscale.storage import File

PHYSICS = (
    "BL_PBL_PHYSICS",
    "CU_PHYSICS",
    "ISFTCFLX",
    "MP_PHYSICS",
    "RA_LW_PHYSICS",
    "RA_SW_PHYSICS",
    "SF_OCEAN_PHYSICS",
    "SF_SFCLAY_PHYSICS",
    "SF_SURFACE_PHYSICS",
    "SF_URBAN_PHYSICS",
    "SHCU_PHYSICS",
)

_NOT_OUTPUT = re.compile("GEOGRID|METGRID|REAL_EM|NDOWN|OBSGRID")
_OTHER_NAME = re.compile(
    r"^(wrf(bdy|input|lowinp|outready|rst)|geo_em|met_em)|\.(md5|sha\d*|json|txt|log|cdl|png|done|xml)$"
)
_DOMAIN_NAME = re.compile(r"(?<![a-z0-9])d(\d\d)(?!\d)", re.IGNORECASE)

Fault = Literal["foreign", "unfinished", "unreachable", "damaged"]
_FAULTS: dict[type, Fault] = {
    ForeignError: "foreign",
    UnfinishedError: "unfinished",
    UnreachableError: "unreachable",
}


class Request(NamedTuple):
    """Which domain to read, which variables beside the surface fields, and where to find positions."""

    domain: int | None = None
    variables: tuple[str, ...] = ()
    geo: File | None = None
    needs_wind: bool = True


class Setup(NamedTuple):
    """What the files of one run share. `cycle` is when it began, and `restart` when this leg did."""

    domain: int | None
    cycle: int | None
    restart: int | None
    physics: tuple[tuple[str, int], ...]
    fields: tuple[str, ...]
    bucket_mm: float


class Scan(NamedTuple):
    """A sound file, with a time and a grid for each frame. `calm` frames precede any 10 m wind.

    With `cold_start` it holds the very first frame of its domain, and not merely that of a restart.
    """

    file: File
    setup: Setup
    times: tuple[int, ...]
    grids: tuple[Grid, ...]
    calm: tuple[int, ...]
    growing: bool
    cold_start: bool


class Rejected(NamedTuple):
    """A file that is of no use. A foreign one is not what was asked for, and does no harm."""

    file: File
    fault: Fault
    reason: str


def file_name(file: File) -> str:
    return file.url.rpartition("/")[2]


def describe_foreign(reasons: Sequence[str]) -> str:
    return f"Left out {len(reasons)} of the files. {'For one, ' * (len(reasons) > 1)}{reasons[0]}"


def make_request(domain: str | int | None, variables: Sequence[str], geo: storage.Location | None) -> Request:
    """From what a user typed."""
    if domain is not None and not re.fullmatch(r"[dD]?\d\d?", str(domain)):
        raise InputError(f"{domain!r} is not a domain. Name it as WRF does, such as d02.")
    geo_files = storage.list_files([geo]) if geo else []
    if len(geo_files) > 1:
        raise InputError(f"{geo} stands for {len(geo_files)} files. Name one geo_em file.")
    number = None if domain is None else int(str(domain).lstrip("dD"))
    return Request(number, tuple(dict.fromkeys(variables)), geo_files[0] if geo else None)


def scan_files(
    files: Sequence[File], request: Request, advance: Callable[[], None] = lambda: None
) -> list[Scan | Rejected]:
    def scan(file: File) -> Scan | Rejected:
        found = _scan_file(file, request)
        advance()
        return found

    return in_parallel(scan, files, remote=any(storage.is_remote(file.url) for file in files))


def _scan_file(file: File, request: Request) -> Scan | Rejected:
    if not file.size and file_name(file).lower().startswith("wrfoutready"):
        return Rejected(file, "foreign", f"{file.url} is WRF's flag that an output file is complete.")
    try:
        with open_netcdf(file) as dataset:
            if other := _other_kind(dataset, request):
                return Rejected(file, "foreign", f"{file.url} is {other}.")
            return _scan(file, dataset, request)
    except InputError as error:
        return Rejected(file, _fault(file, error, request), str(error))


def _fault(file: File, error: InputError, request: Request) -> Fault:
    """Where the content cannot say whether a file was meant to be read, its name must."""
    fault, name = _FAULTS.get(type(error), "damaged"), file_name(file).lower()
    if _OTHER_NAME.search(name) or (request.domain and named_domain(name) not in (None, request.domain)):
        return "foreign"
    if isinstance(error, ForeignError):
        return "damaged" if "wrfout" in name else "foreign"
    return "foreign" if not file.size and "wrfout" not in name and not name.endswith(".nc") else fault


def named_domain(name: str) -> int | None:
    named = _DOMAIN_NAME.search(name)
    return int(named[1]) if named else None


def _domain(dataset: NetCdf) -> int | None:
    stated = dataset.attributes.get("GRID_ID")
    return stated if isinstance(stated, int) else named_domain(dataset.url.rpartition("/")[2])


def _other_kind(dataset: NetCdf, request: Request) -> str | None:
    program = _NOT_OUTPUT.search(str(dataset.attributes.get("TITLE")))
    if program and (program[0] != "GEOGRID" or "U10" not in dataset):
        return f"input to WRF from {program[0].lower()}, not its output"
    if "U_2" in dataset:
        return "a restart file, not WRF's output"
    if request.domain and (domain := _domain(dataset)) not in (None, request.domain):
        return f"of domain d{domain:02}, not d{request.domain:02}"
    return None


def _scan(file: File, dataset: NetCdf, request: Request) -> Scan:
    fields = tuple(name for name in SOURCES if name in dataset)
    has_wind = set(WIND) <= set(fields)
    if not has_wind and request.needs_wind:
        raise ForeignError(
            f"{file.url} has no U10 and V10, the wind at 10 m. `ingest --variables` can do without."
        )
    for name in request.variables:
        if name not in dataset:
            raise ForeignError(f"{file.url} has no variable {name}. {suggestion(name, dataset.names())}")
    times = frame_times(dataset)
    shape = _mass_shape(dataset, WIND if has_wind else request.variables, len(times))
    _check_joined(dataset, shape)
    grids = frame_grids(dataset, shape, len(times), request.geo)
    setup = _setup(dataset, fields, min(times))
    starts = [index for index, time in enumerate(times) if has_wind and time in (setup.cycle, setup.restart)]

    def is_zero(names: Sequence[str], index: int) -> bool:
        return not any(values.any() for values in dataset.read(names, range(index, index + 1)))

    calm = tuple(index for index in starts if is_zero(WIND, index))
    cold_start = any(is_zero([name for name in RAIN if name in fields], index) for index in calm)
    return Scan(file, setup, times, tuple(grids), calm, dataset.growing, cold_start)


def _check_joined(dataset: NetCdf, shape: tuple[int, int]) -> None:
    """A cut file has the patch of the whole domain, and a joined one has more cells than its patch."""
    patch, whole = [], []
    for axis in "SOUTH-NORTH", "WEST-EAST":
        first, last = (dataset.number(f"{axis}_PATCH_{end}_UNSTAG") for end in ("START", "END"))
        patch.append(last - first + 1)
        whole.append(dataset.number(f"{axis}_GRID_DIMENSION") - 1)
    if tuple(patch) == shape and (patch[0] < whole[0] or patch[1] < whole[1]):
        raise InputError(
            f"{dataset.url} holds one processor's part of the domain, as WRF splits its output with "
            "io_form_history = 102. Join the parts first, with WRF's joiner program."
        )


def _mass_shape(dataset: NetCdf, names: Sequence[str], frames: int) -> tuple[int, int]:
    name = next((name for name in ("U10", "XLAT") if name in dataset), names[0])
    shape = dataset.variable(name).shape
    if len(shape) < 2 or (name == "U10" and (shape[:-2] or (1,)) != (frames,)):
        raise UnfinishedError(
            f"{dataset.url}: {name} has the shape {shape}, where ({frames} frames, y, x) is expected."
        )
    return shape[-2], shape[-1]


def _setup(dataset: NetCdf, fields: tuple[str, ...], first: int) -> Setup:
    attributes, restart = dataset.attributes, start_of(dataset, "START_DATE")
    cycle = start_of(dataset, "SIMULATION_START_DATE") or restart
    physics = tuple((name, value) for name in PHYSICS if isinstance(value := attributes.get(name), int))
    bucket_mm = max(0.0, dataset.number("BUCKET_MM"))
    return Setup(
        _domain(dataset), cycle if cycle and cycle <= first else None, restart, physics, fields, bucket_mm
    )
