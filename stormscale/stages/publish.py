"""Stores the trained models as a release, and makes it current if it passes the gate."""

import logging
from dataclasses import dataclass, replace

from stormscale.stages.features.stage import Features
from stormscale.stages.gate import Gate
from stormscale.stages.job import Job
from stormscale.stages.train.corpus import in_split
from stormscale.stages.train.stage import Training
from stormscale.workspace.history import History, Pointer
from stormscale.workspace.releases import Releases
from stormscale.workspace.results import Result, fingerprint
from stormscale.workspace.runs import RunRecord
from stormscale.workspace.sites import SITE_MODEL, SITES

log = logging.getLogger(__name__)

VERSION = 2


def run(job: Job, features: Features, training: Training, record: RunRecord) -> None:
    """Decide on the candidate, and put the outcome in `record`."""
    candidate = _Candidate(
        Gate(job, features, training.models, Releases(job.pipeline.workspace)), training.sites
    )
    outcome = None
    while outcome is None:
        history = candidate.gate.releases.history()
        if reason := _standing_decision(candidate, history, record.started):
            if history.status().get(candidate.id) == "current":
                candidate.store()
            outcome, record.reason, record.release = "unchanged", reason, history.current
        elif history.append(pointer := candidate.judge(history, record.started)):
            outcome, record.reason, record.release = pointer.action, _sentence(pointer), pointer.current
    record.outcome, record.candidate = outcome, candidate.id  # type: ignore[assignment]


def _sentence(pointer: Pointer) -> str:
    if pointer.action == "published":
        return f"release {pointer.release} is current: {pointer.reason}."
    return f"candidate {pointer.release} was kept but not made current: {pointer.reason}."


def _standing_decision(candidate: _Candidate, history: History, started: str) -> str | None:
    """Why there is nothing to decide, if that is so."""
    status = history.status().get(candidate.id)
    if status == "current":
        return f"release {candidate.id} is still current."
    if status == "rolled back":
        return f"release {candidate.id} was rolled back, and {history.current} stays current."
    if status == "rejected" and (last := history.about(candidate.id)[-1]).grounds == candidate.grounds:
        log.warning("The newest surrogate is still the rejected one: %s", _sentence(last))
        return f"nothing is new since candidate {candidate.id} was rejected."
    if any(pointer.action == "published" and pointer.as_of > started for pointer in history.pointers):
        return f"a later run has meanwhile published release {history.current}."
    return None


@dataclass(frozen=True)
class _Candidate:
    gate: Gate
    sites: Result

    @property
    def parts(self) -> dict[str, Result]:
        """The sites' scores stay behind, so that a report of a test storm makes no new release."""
        sites = replace(self.sites, digests={SITE_MODEL: self.sites.digests[SITE_MODEL]})
        return {"domain": self.gate.features.domain, **self.gate.models, SITES: sites}

    @property
    def id(self) -> str:
        """It names the content, as a search need not choose the same settings twice."""
        digests = [(name, part.digests) for name, part in self.parts.items()]
        return fingerprint(VERSION, self.gate.features.domain.summary["agency"], digests)[:10]

    @property
    def grounds(self) -> str:
        storms = [self.gate.features.storms[storm].key for storm in self.gate.storms]
        return fingerprint(storms, self.gate.job.pipeline.publish.model_dump(exclude={"keep_releases"}))

    def store(self) -> None:
        """Write the release, unless it is there and whole."""
        features = self.gate.features
        if not self.gate.releases.is_whole(self.id):
            description = {
                "domain": features.domain.summary,
                "agency": features.domain.summary["agency"],
                "storms": {
                    split: sorted(in_split(features.splits, split))
                    for split in ("training", "validation", "gate")
                },
                "scores": self.gate.scores(),
                "fingerprints": {name: part.key.fingerprint for name, part in self.parts.items()},
            }
            self.gate.releases.write(self.id, self.parts, description)

    def judge(self, history: History, started: str) -> Pointer:
        self.store()
        scores, storms, (against, anchor) = (
            self.gate.scores(),
            self.gate.storms,
            self.gate.judge(self.id, history),
        )
        judged_on = (
            f"the gate storms ({', '.join(storms)})"
            if storms
            else "the validation storms (there are no gate storms)"
        )
        return Pointer(
            action="rejected" if against else "published",
            release=self.id,
            reason=f"on {judged_on}, " + ("; ".join(against) or f"its RMSE is {scores['rmse']:.2f} m/s"),
            current=history.current if against else self.id,
            anchor=anchor,
            grounds=self.grounds,
            scores=scores,
            as_of=started,
        )
