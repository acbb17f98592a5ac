"""The gate: whether a candidate deserves to become the current release."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stormscale.cluster.graphs import Scheduler
from stormscale.errors import DamagedError, InputError
from stormscale.features.cases import Case, Domain
from stormscale.settings.publish import Publish
from stormscale.stages.features.stage import Features
from stormscale.stages.job import Job, Step
from stormscale.stages.models import load_model, released_models
from stormscale.stages.scoring import score_storm
from stormscale.stages.train.corpus import in_split
from stormscale.surrogate.evaluation.scores import TOTALS, measures
from stormscale.surrogate.models.registry import BASELINE
from stormscale.workspace.cases import load_case, load_domain, load_grid
from stormscale.workspace.folders import Folder
from stormscale.workspace.history import History
from stormscale.workspace.releases import Releases
from stormscale.workspace.results import Key, Result, fingerprint

log = logging.getLogger(__name__)

VERSION = 2
FEWEST_STRONG_PEAKS = 20

type Scores = dict[str, float | None]


class Comparison(NamedTuple):
    """The RMSE of the candidate and of a release, in m/s, on the gate storms that neither has seen."""

    candidate: float
    release: float


class Verdict(NamedTuple):
    objections: list[str]
    anchor: str | None


def objections(settings: Publish, scores: Mapping[str, Any], rivals: Mapping[str, Comparison]) -> list[str]:
    """Every reason to reject a candidate. `rivals` holds the current release and the anchor, by id.

    A score is None where the model or the study does not give it.
    """
    rmse, coverage, baseline, found = scores["rmse"], scores["coverage"], scores["parametric_rmse"], []
    if baseline is not None and not rmse < baseline:
        found.append(f"its RMSE of {rmse:.2f} m/s does not beat the {BASELINE} vortex's {baseline:.2f}")
    if coverage is not None and not settings.lowest_coverage <= coverage <= settings.highest_coverage:
        found.append(
            f"its 90% interval covers {coverage:.0%}, outside {settings.lowest_coverage:.0%} to "
            f"{settings.highest_coverage:.0%}"
        )
    found += filter(None, [low_peaks(settings, scores)])
    return found + [
        f"its RMSE of {ours:.2f} m/s is more than {settings.margin:.0%} above the {theirs:.2f} "
        f"of release {release}"
        for release, (ours, theirs) in rivals.items()
        if not ours <= theirs * (1 + settings.margin)
    ]


def low_peaks(settings: Publish, scores: Mapping[str, Any]) -> str | None:
    shortfall = -(scores.get("strong_peak_bias_percent") or 0) / 100
    return f"its peaks above 30 m/s are {shortfall:.0%} too low" if shortfall > settings.peak_margin else None


def next_anchor(candidate: str, anchor: str | None, rivals: Mapping[str, Comparison]) -> str:
    """The anchor moves only to a release that does as well, so that small losses cannot add up."""
    compared = rivals.get(anchor or "")
    return anchor if anchor and compared and compared.release < compared.candidate else candidate


@dataclass(frozen=True)
class Gate:
    """Judges the first of `models` on the gate storms, or with none on the validation storms."""

    job: Job
    features: Features
    models: Mapping[str, Result]
    releases: Releases

    @property
    def storms(self) -> list[str]:
        return sorted(in_split(self.features.splits, "gate"))

    def scores(self) -> Scores:
        storms, name = self.storms or in_split(self.features.splits, "validation"), next(iter(self.models))
        baseline = self._score(BASELINE, storms)["rmse"] if BASELINE in self.models.keys() - {name} else None
        return self._score(name, storms) | {"parametric_rmse": baseline}

    def judge(self, candidate: str, history: History) -> Verdict:
        scores, settings, rivals = self.scores(), self.job.pipeline.publish, {}
        if history.current and not self._has_our_grid(history.current):
            against = [
                f"it is on another grid than the current release {history.current}. Give each grid its own "
                f"workspace, or change over with `stormscale rollback {self.releases.workspace} {candidate}`"
            ]
        elif scores["rmse"] is None:
            against = ["it gives winds that are not finite"]
        elif self.storms:
            ids = filter(None, dict.fromkeys([history.current, history.anchor]))
            rivals = {rival: compared for rival in ids if (compared := self._compare(rival))}
            against = objections(settings, scores, rivals)
        else:
            against = []
            if low := low_peaks(settings, scores):
                log.warning(
                    "Take care with the new surrogate in strong wind: on the validation storms, %s.", low
                )
        return Verdict(against, history.anchor if against else next_anchor(candidate, history.anchor, rivals))

    def _has_our_grid(self, release: str) -> bool:
        """A release that is gone or cannot say serves nobody, and stands in nobody's way."""
        try:
            return load_grid(self.releases.open(release).part("domain")).matches(
                load_grid(self.features.domain)
            )
        except DamagedError, InputError:
            return True

    def _compare(self, rival: str) -> Comparison | None:
        try:
            release = self.releases.open(rival)
            release.verify()
            seen = {*release.manifest["storms"]["training"], *release.manifest["storms"]["validation"]}
            unseen, name = [storm for storm in self.storms if storm not in seen], released_models(release)[0]
            if not (unseen and self._has_our_grid(rival)):
                raise InputError("It has another grid, or has seen all gate storms.")
            theirs = self._score(name, unseen, release.part(name), release.part("domain"))["rmse"]
        except (DamagedError, InputError) as error:
            if isinstance(error, DamagedError) and not error.url.startswith(self.releases.url(rival)):
                raise
            log.warning("Release %s is left out of the gate: %s", rival, error)
            return None
        ours = self._score(next(iter(self.models)), unseen)["rmse"]
        return Comparison(ours, theirs) if ours and theirs else None

    def _score(
        self, name: str, storms: Sequence[str], model: Folder | None = None, domain: Folder | None = None
    ) -> Scores:
        model, domain = model or self.models[name], domain or self.features.domain
        cases = [self.features.storms[storm] for storm in storms]
        key = Key(
            "publish", name, fingerprint(VERSION, model.digests, domain.digests, [case.key for case in cases])
        )
        step = Step(key, _score, (name, model, domain, cases, self.features.domain))
        return self.job.make_from_graphs(f"Scoring {name} at the gate", [step])[0].summary


def _score(
    _: Folder,
    scheduler: Scheduler,
    name: str,
    model: Folder,
    its_domain: Folder,
    storms: Sequence[Result],
    our_domain: Folder,
) -> dict[str, float]:
    """A model that is not finite everywhere has no RMSE."""
    own, present = load_domain(its_domain), load_domain(our_domain)
    models, cases = (
        {name: load_model(model, name, own)},
        (_with_stations(load_case(storm), present, own) for storm in storms),
    )
    graphs = (score_storm(own, models, case, thorough=False) for case in cases)
    totals = pd.concat(scored.totals[TOTALS] for scored in scheduler.compute(*graphs)).sum()
    found, enough = measures(totals), totals["strong_peak_bias_percent_count"] >= FEWEST_STRONG_PEAKS
    return {
        "rmse": found["rmse"] if found["finite"] == 1 else np.nan,
        "coverage": found["coverage"],
        "strong_peak_bias_percent": found["strong_peak_bias_percent"] if enough else np.nan,
    }


def _with_stations(case: Case, present: Domain, wanted: Domain) -> Case:
    """Reorder the reports by station id. A station that is no longer in use reports nothing."""
    positions = present.stations.set_index("station").index.get_indexer(wanted.stations["station"])
    padded = np.pad(case.drivers.observed, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    return replace(case, drivers=replace(case.drivers, observed=padded[:, positions]))
