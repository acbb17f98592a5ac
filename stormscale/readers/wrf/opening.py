"""Opening a file as what its first bytes say that it is."""

from collections.abc import Iterator
from contextlib import contextmanager

from stormscale.errors import InputError
from stormscale.readers.wrf import classic
from stormscale.readers.wrf.hdf import open_hdf
from stormscale.readers.wrf.netcdf import ForeignError, NetCdf, UnfinishedError, byte_reader
from stormscale.storage import File

HDF_SIGNATURE = b"\x89HDF\r\n\x1a\n"
FIRST_BYTES = 65_536  # The header of a usual wrfout, and on a small grid its time and positions too.
REMEMBERED_FILES = 20_000

# Converting a file after scanning it then costs no second header.
_headers: dict[File, classic.Header] = {}


@contextmanager
def open_netcdf(file: File) -> Iterator[NetCdf]:
    if file.size < len(HDF_SIGNATURE):
        raise UnfinishedError(f"{file.url} is empty. Copy it again, or let WRF finish it.")
    with byte_reader(file) as read:
        header = _headers.get(file)
        block = b"" if header else read([(0, min(FIRST_BYTES, file.size))])[0]
        if block.startswith(classic.SIGNATURES):
            if len(_headers) >= REMEMBERED_FILES:
                _headers.clear()
            header = _headers[file] = classic.read_header(file, block, read)
        if header:
            yield classic.Classic(file, header, read)
        elif block.startswith(HDF_SIGNATURE):
            with open_hdf(file, read) as dataset:
                yield dataset
        else:
            kind = InputError if file.url.endswith(".nc") else ForeignError
            raise kind(f"{file.url} is not a NetCDF file. If it should be, unpack it or copy it again.")
