"""Which storms train a surrogate, and which judge it."""

from collections.abc import Mapping
from typing import Any

from stormscale.features.cases import Split
from stormscale.settings.inputs import Storms

VALIDATION_SHARE = 0.2


def split_storms(
    spans: Mapping[str, tuple[Any, Any]], settings: Storms
) -> tuple[dict[str, Split], list[str]]:
    """Each storm's split from the start and end of its run, oldest first, and notices.

    Storms that overlap in time share their stations' reports, so they go together to the split that is kept
    furthest from training. With no storm in the validation years, the newest fifth of the rest validate.
    """
    groups = _overlapping(spans)
    splits: dict[str, Split] = {}

    def years(group: list[str]) -> set[int]:
        return {int(storm[:4]) for storm in group}

    def free() -> list[list[str]]:
        return [group for group in groups if group[0] not in splits]

    def assign(chosen: list[list[str]], split: Split) -> None:
        splits.update({storm: split for group in chosen for storm in group})

    assign([group for group in groups if years(group) & set(settings.test_years)], "test")
    assign(_newest(free(), settings.gate_storms), "gate")
    assign([group for group in free() if years(group) & set(settings.validation_years)], "validation")
    notices = [
        f"{' and '.join(group)} overlap in time, so they share the {splits[group[0]]} split."
        for group in groups
        if len(years(group)) > 1 and group[0] in splits
    ]
    if "validation" not in splits.values():
        count = max(1, round(VALIDATION_SHARE * sum(map(len, free()))))
        assign(chosen := _newest(free()[1:], count), "validation")
        if chosen and settings.validation_years:
            stand_ins = ", ".join(storm for group in chosen for storm in group)
            notices.append(
                f"No storm is left in the validation years, so the newest others validate: {stand_ins}."
            )
    return {storm: splits.get(storm, "training") for group in groups for storm in group}, notices


def shortage(splits: Mapping[str, Split]) -> str | None:
    """Why no surrogate can be trained on these splits, if none can."""
    counts = {
        split: list(splits.values()).count(split) for split in ("training", "validation", "gate", "test")
    }
    if counts["training"] and counts["validation"]:
        return None
    counted = ", ".join(f"{count} for {split}" for split, count in counts.items())
    return (
        f"Too few storms: {counted}. A surrogate needs "
        "one for training and one for validation at the very least. Add WRF runs, or hold fewer back with "
        "validation_years, test_years and gate_storms under [storms]."
    )


def _overlapping(spans: Mapping[str, tuple[Any, Any]]) -> list[list[str]]:
    groups: list[list[str]] = []
    for storm in sorted(spans, key=lambda storm: (spans[storm], storm)):
        if groups and spans[storm][0] <= max(spans[other][1] for other in groups[-1]):
            groups[-1].append(storm)
        else:
            groups.append([storm])
    return groups


def _newest(groups: list[list[str]], count: int) -> list[list[str]]:
    """The fewest of the last groups that hold `count` storms."""
    start = len(groups)
    while start and sum(map(len, groups[start:])) < count:
        start -= 1
    return groups[start:]
