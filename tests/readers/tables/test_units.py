import gzip

import pytest

from stormscale.errors import InputError
from stormscale.readers.tables import limits
from stormscale.readers.tables.files import read_content
from stormscale.readers.tables.units import conversion


@pytest.mark.parametrize(
    ("value", "stated", "ours", "expected"),
    [
        (10, "ms-1", "m/s", 10),
        (36, "KM/HOUR", "m/s", 10),
        (3600, "kn", "m/s", 1852),
        (1000, "mb", "Pa", 100_000),
        (212, "Deg F", "degC", 100),
        (250, "0.1 degC", "K", 298.15),
        (10, "nm", "km", 18.52),
        (0.5, "1", "%", 50),
    ],
)
def test_units_convert_as_people_spell_them(value, stated, ours, expected):
    scale, offset = conversion(stated, ours)
    assert value * scale + offset == pytest.approx(expected)


@pytest.mark.parametrize(
    ("stated", "ours"), [("", "m/s"), ("s/m", "m/s"), ("Beaufort", "m/s"), ("2", "degrees"), ("%", "degrees")]
)
def test_what_is_no_unit_of_the_quantity_has_no_conversion(stated, ours):
    assert conversion(stated, ours) is None


def test_a_gzip_file_that_is_cut_short_or_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    packed = gzip.compress(b"0" * 10_000)
    (path := tmp_path / "a.gz").write_bytes(packed[:-10])
    with pytest.raises(InputError, match="damaged gzip"):
        read_content(str(path))
    path.write_bytes(packed)
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    with pytest.raises(InputError, match="when unpacked"):
        read_content(str(path))
