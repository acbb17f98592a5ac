"""The equally likely tracks of one storm: a best track, a weather model's ensemble, or sampled ones."""

import logging

import pandas as pd

from stormscale.errors import InputError
from stormscale.settings.prediction import Question
from stormscale.tracks.anchoring import analysed_storm, anchor
from stormscale.tracks.hourly import hourly_tracks
from stormscale.tracks.sampling import sample_tracks

log = logging.getLogger(__name__)

MEMBERS_AT_POINTS, MEMBERS_ON_MAPS = 200, 50


def member_tracks(
    fixes: pd.DataFrame, analysis: pd.DataFrame | None, question: Question, around_lon: float, *, is_map: bool
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Hourly tracks, and attributes: a `comment` on their errors and, for sampled ones, when `issued`."""
    storm, tracks = fixes["storm"].iloc[0], hourly_tracks(fixes, around_lon)
    if tracks.empty:
        raise InputError(f"The track of {storm} covers no whole hour.")
    issued, count = question.issued or fixes["issued"].max(), tracks["member"].nunique()
    first, last = tracks["time"].agg(["min", "max"])
    if question.issued and not first - pd.Timedelta(days=5) <= issued < last:
        raise InputError(
            f"--issued {issued} UTC does not fit the track of {storm}, which runs from {first} to {last} UTC."
        )
    about = {}
    if analysis is not None:
        start = first if pd.isna(issued) else issued
        tracks = anchor(tracks, analysed_storm(analysis, tracks, start), start)
    elif count > 1:
        about["comment"] = (
            f"If these {count} tracks are a weather model's, their storms are probably much too weak. "
            "Give an agency's track as --analysis, to start them at the storm's real strength."
        )
        log.warning(about["comment"])
    if count == 1 and issued < last and question.members != 1:
        count = question.members or (MEMBERS_ON_MAPS if is_map else MEMBERS_AT_POINTS)
        log.info(comment := _describe(question, count, tracks["circle_km"].notna().any()))
        about = {"issued": f"{issued:%Y-%m-%dT%H:%M}Z", "comment": comment}
        return sample_tracks(tracks, issued, question, count, question.seed), about
    if question.members not in (None, count):
        raise InputError(
            f"--members {question.members}: "
            + (
                f"{storm} has {count} tracks of its own."
                if count > 1
                else "say when the forecast was --issued."
            )
        )
    if count == 1 and question.members is None and tracks["circle_km"].notna().any():
        log.warning("The track is taken as certain. To use its circle_km, say when it was --issued.")
    return tracks, about


def _describe(question: Question, count: int, has_circles: bool) -> str:
    position, intensity, size = (
        ", ".join(f"{error:g}" for error in by_day)
        for by_day in (question.position_error, question.intensity_error, question.size_error)
    )
    return (
        f"{count} tracks are sampled around the forecast. Day by day, their mean errors of position are "
        f"{'set by its circles' if has_circles else f'{position} km'}. Those of intensity ({intensity} m/s) "
        f"and size ({size}%) are assumed."
    )
