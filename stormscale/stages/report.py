"""The report stage: one page from the stored results, built only when they or the run's status are new."""

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from stormscale import storage
from stormscale.report import forecasts, omissions, sites, storms, study, surrogate
from stormscale.report.atlas import Atlas
from stormscale.report.blocks import Part
from stormscale.report.page import render
from stormscale.report.status import Standing, Status
from stormscale.stages.job import Job, Step
from stormscale.workspace.cases import load_domain, load_grid
from stormscale.workspace.folders import Folder
from stormscale.workspace.ownership import report_url
from stormscale.workspace.releases import Releases
from stormscale.workspace.results import Key, Result, fingerprint
from stormscale.workspace.runs import RunRecord

if TYPE_CHECKING:
    from stormscale.stages.features.stage import Features
    from stormscale.stages.ingest.stage import Archive
    from stormscale.stages.train.stage import Training

VERSION = 4
PAGE = "report.html"


def run(
    job: Job,
    features: Features | None,
    training: Training | None,
    forecasts: Result | None,
    record: RunRecord,
    archive: Archive | None = None,
) -> str:
    """Put the page in the workspace, and return its URL."""
    given = {
        "runs": archive and archive.overview,
        "domain": features and features.domain,
        "study": features and features.tables,
        "surrogate": training and training.tables,
        "sites": training and training.sites,
        "forecasts": forecasts,
    }
    sources = {name: result for name, result in given.items() if result}
    release = _standing(job.pipeline.workspace, record.candidate)
    status = Status(release, record.set_aside, record.waiting, job.pipeline.description)
    key = Key("report", "page", fingerprint(VERSION, [result.key for result in sources.values()], status))
    (page,) = job.make("report", [Step(key, _build, (sources, status))])
    url = report_url(job.pipeline.workspace)
    (present,) = storage.read_all([url])
    if hashlib.sha256(present or b"").hexdigest() != page.digests[PAGE]:
        storage.write_bytes(url, page.read_bytes(PAGE))
    return url


def benchmark_page(result: Result) -> bytes:
    """The page of a benchmark alone."""
    return _page({"forecasts": result}, Status())


def _standing(workspace: str, candidate: str | None) -> Standing | None:
    if candidate is None:
        return None
    history = Releases(workspace).history()
    status = history.status().get(candidate, "not published")
    reason = history.about(candidate)[-1].reason if status == "rejected" else ""
    return Standing(candidate, status, history.current, reason)


def _build(folder: Folder, sources: dict[str, Result], status: Status) -> None:
    folder.write_bytes(PAGE, _page(sources, status))


def _page(sources: dict[str, Result], status: Status) -> bytes:
    study, benchmark = (_tables(sources.get(name)) for name in ("study", "forecasts"))
    parts = list(_grid_parts(sources, study)) if study else []
    if benchmark:
        parts.append(forecasts.describe(benchmark))
    notices = [notice for result in sources.values() for notice in result.summary.get("notices", [])]
    return render([*parts, omissions.describe(status, study | benchmark, notices)], status.description)


def _grid_parts(sources: dict[str, Result], tables: dict[str, pd.DataFrame]) -> Iterator[Part]:
    atlas = Atlas(load_domain(sources["domain"]), load_grid(sources["domain"]))
    if scored := sources.get("surrogate"):
        tracks = tables["tracks"].set_index("time").tz_localize(None).groupby("storm")

        def load(storm: str) -> tuple[dict[str, Any], pd.DataFrame]:
            return scored.read_arrays(f"fields/{storm}.safetensors"), tracks.get_group(storm)

        maps = storms.choice(atlas, scored.summary["models"][0], scored.summary["shown"], load)
        yield surrogate.describe(_tables(scored), scored.summary["models"], atlas, maps)
    if calibration := sources.get("sites"):
        yield sites.describe(
            {name: calibration.read_table(f"{name}.parquet") for name in ("scores", "peaks")}
        )
    yield study.describe(tables, _tables(sources.get("runs")).get("storms", pd.DataFrame()), atlas)


def _tables(result: Result | None) -> dict[str, pd.DataFrame]:
    """A result's tables, by name. The hourly estimates at withheld stations are large, and not shown."""
    if result is None:
        return {}
    names = (file.removesuffix(".parquet") for file in result.digests if file.endswith(".parquet"))
    return {name: result.read_table(f"{name}.parquet") for name in names if name != "withheld_estimates"}
