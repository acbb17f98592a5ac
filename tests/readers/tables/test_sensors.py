import logging

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stormscale.errors import InputError
from stormscale.readers.anemometers.records import read_record
from stormscale.readers.stations.observations import read_observations
from stormscale.settings.inputs import TableLayout

TIMES = ["2023-09-13T23:50Z", "2023-09-14T00:00Z", "2023-09-14T00:10Z"]
MEANS, PEAKS = [9.0, 10.0, 11.5], [13.5, 14.5, 16.0]
STATIONS = pd.DataFrame({"station": ["mast"], "name": ["Mast"]})

# Names for the mean and the peak of one sensor, and how many of their unit make 1 m/s.
WINDS = [
    ("mean", "peak", 1),
    ("wind_speed", "wind_speed_of_gust", 1),
    ("Wind Speed (km/h)", "Wind Gust (km/h)", 3.6),
    ("WS_ms_Avg", "WS_ms_Max", 1),
    ("WS_ms_S_WVT", "WS_ms_Max", 1),
    ("wind_speed_10m [kn]", "wind_gusts_10m [kn]", 3600 / 1852),
    ("Ch1_Anem_60.00m_NE_Avg_m/s", "Ch1_Anem_60.00m_NE_Gust_m/s", 1),
    ("10-Minute Mean Speed(km/hour)", "10-Minute Maximum Gust(km/hour)", 3.6),
    ("Speed (80 m, mph)", "gust_3s (mph)", 1 / 0.44704),
    ("風速(m/s)", "最大陣風(m/s)", 1),
]
STRANGERS = [
    *["RECORD", "AirTC_Avg", "AirTC_Max", "T_max", "Max Temp", "mean_temperature", "BattV_Min", "WS_ms_Std"],
    *[
        "Wind Chill",
        "Wind Run",
        "wind_power",
        "WDGust",
        "Gust direction (deg)",
        "gust_time",
        "Max (°C)",
        "Avg",
    ],
    *["vehicle_speed (km/h)", "Wave height (m)", "peak_period (s)", "Peak (hPa)", "remark", "lull (m/s)"],
]


def write(folder, columns):
    pd.DataFrame(columns).to_csv(path := folder / "mast.csv", index=False)
    return str(path)


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(
    time=st.sampled_from(["time", "Timestamp", "Date/Time", "valid_time (UTC)"]),
    winds=st.sampled_from(WINDS),
    strangers=st.lists(st.sampled_from(STRANGERS), max_size=4),
    spell=st.sampled_from([str, str.upper, str.lower]),
    shuffle=st.randoms(use_true_random=False),
)
def test_shuffled_renamed_and_added_columns_give_the_same_winds_or_a_refusal(
    tmp_path_factory, time, winds, strangers, spell, shuffle
):
    mean, peak, factor = winds
    columns = {time: TIMES, mean: [factor * x for x in MEANS], peak: [factor * x for x in PEAKS]}
    columns = list((columns | {name: [27.0, 28.0, 29.0] for name in strangers}).items())
    path = write(
        tmp_path_factory.getbasetemp(),
        {spell(name): cells for name, cells in shuffle.sample(columns, len(columns))},
    )
    for read in (
        lambda: read_record(path).frame,
        lambda: read_observations(path, None, STATIONS).frame[["wind_speed", "wind_speed_of_gust"]],
    ):
        try:
            frame = read()
        except InputError as error:
            refusal = str(error)
        else:
            assert frame.to_numpy().T.ravel() == pytest.approx(MEANS + PEAKS)
            continue
        assert strangers
        assert refusal.startswith(path)


@pytest.mark.parametrize("stranger", sorted(set(STRANGERS) - {"Avg", "Peak (hPa)"}))
def test_a_column_is_no_wind_without_evidence_whatever_units_says(tmp_path, stranger):
    with pytest.raises(InputError, match="has no column for mean"):
        read_record(write(tmp_path, {"time": TIMES, stranger: PEAKS}), TableLayout(units="m/s"))


@pytest.mark.parametrize(
    ("names", "chosen", "peak"),
    [
        (["WS (10 m)", "WS (80 m)", "Gust (10 m)", "Gust (80 m)"], "WS (80 m)", 4),
        (["WS1", "WS2", "Gust2", "Gust1"], "WS2", 3),
        (["WS", "WS_2", "Gust"], "WS_2", None),
        (["mean", "Cup", "peak"], "Cup", None),
        (["Cup", "peak"], "Cup", 2),
        (["WS_80m", "Gust_10m"], "WS_80m", None),
    ],
)
def test_a_peak_is_taken_only_from_the_sensor_of_its_mean(tmp_path, caplog, names, chosen, peak):
    path = write(tmp_path, {"time": TIMES} | {name: number for number, name in enumerate(names, 1)})
    frame = read_record(path, TableLayout(units="m/s", columns={"mean": chosen})).frame
    assert frame["peak"].dropna().tolist() == [peak] * 3 * bool(peak)
    assert ("Choose with --mean and --peak" in caplog.text) == (peak is None)


def test_each_row_is_in_the_unit_that_it_gives(tmp_path):
    path = write(tmp_path, {"time": TIMES, "mean": [36, 72, 10], "remark": ["km/h", "", "m/s"]})
    assert read_record(path).frame["mean"].tolist() == pytest.approx([10, 20, 10])


def test_columns_that_change_their_order_halfway_are_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        f"time,mean,peak\n{TIMES[0]},5,6\n{TIMES[1]},5,6\ntime,peak,mean\n{TIMES[2]},5,5\n"
    )
    with pytest.raises(InputError, match=r"line 4.*change their order"):
        read_record(str(path))


def test_a_reader_can_say_which_columns_unit_and_clock_it_took(tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "stormscale.readers")
    read_record(write(tmp_path, {"Timestamp": TIMES, "WS_kt": MEANS, "Battery": 12}))
    for words in (
        "mean is read from WS_kt, in knots by its header",
        "from Timestamp, in the zone",
        "not used: Battery",
    ):
        assert words in caplog.text
