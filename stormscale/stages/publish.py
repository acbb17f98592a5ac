"""Stores the trained models as a release, and makes it current if it passes the gate."""

import logging
from dataclasses import dataclass
from typing import Any

from stormscale.errors import InputError
from stormscale.stages.features.stage import Features
from stormscale.stages.gate import Duel, next_anchor, objections
from stormscale.stages.job import Job, Step
from stormscale.stages.train.stage import Training
from stormscale.workspace.folders import Folder
from stormscale.workspace.history import History, Pointer
from stormscale.workspace.releases import Releases
from stormscale.workspace.results import Key, Result, fingerprint
from stormscale.workspace.runs import RunRecord

log = logging.getLogger(__name__)

VERSION = 1


def run(job: Job, features: Features, training: Training, record: RunRecord) -> None:
    """Decide on the candidate, and put the outcome in `record`."""
    candidate = _Candidate(job, features, training, Releases(job.pipeline.workspace))
    outcome = None
    while outcome is None:
        history = candidate.releases.history()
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
    job: Job
    features: Features
    training: Training
    releases: Releases

    @property
    def parts(self) -> dict[str, Result]:
        return {"domain": self.features.domain, **self.training.models}

    @property
    def fingerprints(self) -> dict[str, str]:
        return {name: part.key.fingerprint for name, part in self.parts.items()}

    @property
    def id(self) -> str:
        return fingerprint(VERSION, self.fingerprints)[:10]

    @property
    def grounds(self) -> str:
        gate = [self.features.storms[storm].key for storm in self.storms("gate")]
        return fingerprint(gate, self.job.pipeline.publish.model_dump(exclude={"keep_releases"}))

    def storms(self, split: str) -> list[str]:
        return sorted(storm for storm, its_split in self.features.splits.items() if its_split == split)

    def scores(self) -> dict[str, Any]:
        """On the gate storms, or on the validation storms of a study that has none."""
        storms = self.storms("gate") or self.storms("validation")
        field, parametric = (
            self._score(name, self.parts[name], self.parts["domain"], storms)
            for name in ("field", "parametric")
        )
        return {"rmse": field["rmse"], "coverage": field["coverage"], "parametric_rmse": parametric["rmse"]}

    def store(self) -> None:
        """Write the release, unless it is there and whole."""
        if not self.releases.is_whole(self.id):
            description = {
                "domain": self.features.domain.summary,
                "agency": self.features.domain.summary["agency"],
                "storms": {split: self.storms(split) for split in ("training", "validation", "gate")},
                "scores": self.scores(),
                "fingerprints": self.fingerprints,
            }
            self.releases.write(self.id, self.parts, description)

    def judge(self, history: History, started: str) -> Pointer:
        self.store()
        scores, gate, duels = self.scores(), self.storms("gate"), {}
        if scores["rmse"] is None or scores["coverage"] is None:
            against = ["it gives winds that are not finite"]
        elif gate:
            rivals = filter(None, dict.fromkeys([history.current, history.anchor]))
            duels = {rival: duel for rival in rivals if (duel := self._duel(rival, gate))}
            against = objections(self.job.pipeline.publish, duels=duels, **scores)
        else:
            against = []
        judged_on = (
            f"the gate storms ({', '.join(gate)})" if gate else "the validation storms (there is no gate set)"
        )
        return Pointer(
            action="rejected" if against else "published",
            release=self.id,
            reason=f"on {judged_on}, " + ("; ".join(against) or f"its RMSE is {scores['rmse']:.2f} m/s"),
            current=history.current if against else self.id,
            anchor=history.anchor if against else next_anchor(self.id, history.anchor, duels),
            grounds=self.grounds,
            scores=scores,
            as_of=started,
        )

    def _duel(self, rival: str, gate: list[str]) -> Duel | None:
        if not self.releases.is_whole(rival):
            log.warning("Release %s is damaged or gone: it is left out of the gate.", rival)
            return None
        release = self.releases.open(rival)
        seen = {*release.manifest["storms"]["training"], *release.manifest["storms"]["validation"]}
        unseen = [storm for storm in gate if storm not in seen]
        theirs = (
            unseen and self._score("field", release.part("field"), release.part("domain"), unseen)["rmse"]
        )
        if not theirs:
            log.warning(
                "Release %s has another grid or has seen all gate storms: it is left out of the gate.",
                rival,
            )
            return None
        return Duel(self._score("field", self.parts["field"], self.parts["domain"], unseen)["rmse"], theirs)

    def _score(self, name: str, model: Folder, domain: Folder, storms: list[str]) -> dict[str, Any]:
        cases = [self.features.storms[storm] for storm in storms]
        key = Key(
            "publish", name, fingerprint(VERSION, model.digests, domain.digests, [case.key for case in cases])
        )
        step = Step(key, _score, (model, name, domain, cases, self.features.domain))
        return self.job.make(f"Scoring {name} at the gate", [step], self.job.cluster.compute)[0].summary


def _score(_: Folder, *arguments: Any) -> dict[str, Any]:
    """A model that is not finite everywhere, or has another grid, has no RMSE."""
    from stormscale.stages.train.gate import gate_scores

    try:
        scores = gate_scores(*arguments)
    except InputError:
        scores = {"finite": False}
    return scores if scores["finite"] else {"rmse": None, "coverage": None}
