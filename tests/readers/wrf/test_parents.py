from pathlib import Path

from stormscale.readers.wrf.parents import innermost_domain, parent_files


def test_parents_cover_the_time_of_the_nest_and_no_other_run(tmp_path):
    names = [f"wrfout_d0{domain}_2016-09-{day}" for domain in (1, 2) for day in (10, 25, 27, 30)]
    nest = ["wrfout_d03_2016-09-26", "wrfout_d03_2016-09-27"]
    for name in [*names, *nest, "wrfout_d04_2016-09-26", "wrfrst_d01_2016-09-26", "geo_em.d01.nc"]:
        (tmp_path / name).touch()
    found = parent_files([str(tmp_path / name) for name in nest], 3)
    assert [[Path(url).name for url in files] for files in found] == [
        ["wrfout_d02_2016-09-25", "wrfout_d02_2016-09-27"],
        ["wrfout_d01_2016-09-25", "wrfout_d01_2016-09-27"],
    ]


def test_only_output_decides_which_domain_is_innermost():
    assert innermost_domain(["/d09/wrfout_d01_a", "/d09/WRFOUT_D02_a", "/d09/geo_em.d03.nc"]) == 2
    assert innermost_domain(["/run/wrfout_d01_a", "/run/geo_em.d02.nc", "/run/cut.nc"]) is None
