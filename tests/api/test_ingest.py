import numpy as np
import pytest
import xarray as xr
from distributed import Client, get_task_stream

import stormscale
from stormscale.workspace import stores
from tests.wrfout import per_frame, write_hours, write_wrfout


def test_open_wrf_reads_only_the_frames_that_are_computed(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "CHUNK_VALUES", 240)
    monkeypatch.setattr(stores, "CHUNK_FRAMES", 2)
    write_hours(tmp_path, [1, 2, 3])
    (bad,) = write_hours(tmp_path, [4], U10=np.nan)
    speed = stormscale.open_wrf(tmp_path).wind_speed
    assert speed.chunksizes["time"] == (2, 2)
    np.testing.assert_allclose(speed[:2].mean(["y", "x"]), [11, 12], rtol=1e-6)
    with pytest.raises(stormscale.InputError, match=str(bad)):
        speed.load()


def test_the_active_client_writes_the_store_that_open_wrf_describes(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "CHUNK_VALUES", 100)
    monkeypatch.setattr(stores, "CHUNK_FRAMES", 3)
    source = write_wrfout(tmp_path / "wrfout", range(7), RAINNC=per_frame(np.arange(7) ** 2), HGT=5)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with Client(**options) as client, get_task_stream(client) as stream:
        store = stormscale.ingest(source, tmp_path / "wind.zarr")
    assert len(stream.data) > 12
    xr.testing.assert_equal(store, stormscale.open_wrf(source))
