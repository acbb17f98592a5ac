import pytest

import stormscale


@pytest.fixture
def ingest(tmp_path_factory):
    """Converts sources to a new store, and loads it."""
    return lambda *sources, **options: stormscale.ingest(
        sources, tmp_path_factory.mktemp("store") / "wind.zarr", **options
    ).load()


@pytest.fixture(scope="session")
def formats(data):
    return data / "formats" / "wrf"
