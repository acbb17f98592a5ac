"""How close the estimates for an anemometer come to what the stations measured."""

import numpy as np
import pandas as pd

from stormscale.report.blocks import Answer, Figure, Part, Section, Table, Tables, count
from stormscale.report.charts import Chart, guide, line, scatter
from stormscale.report.colours import label
from stormscale.report.surrogate import ENOUGH_STORMS, LEAST_COVERAGE, SPLITS
from stormscale.site.model import GUST

BINS = 5


def describe(tables: Tables) -> Part:
    """`tables` are those of the site calibration. It shows gusts if the stations report any."""
    if (scores := tables["scores"]).empty:
        return Part()
    split = min(scores.split, key=SPLITS.index)
    telling = scores[scores.split == split]
    variable = GUST if GUST in set(telling.variable) else telling.variable.iloc[0]
    peaks = tables["peaks"].query("split == @split and variable == @variable")
    charts = [
        scatter(
            "Each storm's peak at each station", "", "measured", "sampled", peaks.observed, peaks.sampled
        ),
        reliability(peaks),
    ]
    note = (
        "Of the cases given a probability of 70%, about 70% should pass the threshold. So the dots of "
        "the reliability diagram should lie near the diagonal. Larger dots hold more cases."
    )
    blocks = (
        Figure(f"{label(variable)} in the {split} storms", charts, note, "wide"),
        Table("sites", scores, telling),
    )
    hourly = telling.query("variable == @variable and of == 'hour'").set_index("method")
    return Part(
        answers=[_answer(hourly, label(variable).lower(), split)], sections=[Section("sites", blocks)]
    )


def reliability(peaks: pd.DataFrame) -> Chart:
    """How often the peak passed a threshold, against the probability given, over all thresholds."""
    given = peaks.filter(like="probability_")
    thresholds = given.columns.str.removeprefix("probability_")
    passed = peaks.observed.to_numpy()[:, None] > thresholds.astype(float).to_numpy()
    cases = pd.DataFrame({"given": given.to_numpy().ravel(), "passed": passed.ravel()})
    bins = cases.groupby(np.minimum(cases.given * BINS // 1, BINS - 1))
    shares, sizes = 100 * bins.mean(), bins.size()
    dots = line("sampled", shares.given, shares.passed, mode="lines+markers", legendgroup=None)
    dots["marker"]["size"] = 5 + 15 * np.sqrt(sizes / sizes.max()).to_numpy()
    dots |= {
        "customdata": sizes.to_numpy(),
        "hovertemplate": "%{y:.0f}% of %{customdata} cases<extra></extra>",
    }
    traces, caption = [dots, guide([0, 100], [0, 100])], f"peaks above {', '.join(thresholds)} m/s"
    return Chart("Reliability diagram", "Probability given (%)", "Happened (%)", traces, caption)


def _answer(hourly: pd.DataFrame, wind: str, split: str) -> Answer:
    own, storms = hourly.loc["calibrated"], int(hourly.storms.max())
    checks = {
        "It learned from these storms, so new ones may score worse.": split in ("training", "validation"),
        f"It was scored on only {count(storms, 'storm')}.": storms < ENOUGH_STORMS,
        "Its 90% interval is too narrow.": own.coverage < LEAST_COVERAGE,
        "Away from the stations the interval is too narrow.": hourly.coverage["withheld"] < LEAST_COVERAGE,
        "Away from the stations a fixed factor does better.": hourly.rmse.fixed_factor < hourly.rmse.withheld,
    }
    cautions = [caution for caution, holds in checks.items() if holds]
    return Answer(
        question=f"Can I trust the {wind} at a site?",
        headline=f"{own.rmse:.2f} m/s",
        remark="typical error (RMSE) at the stations",
        text=f"Each hour's {wind}, from the best track alone, was compared with the stations' reports in "
        f"{count(storms, f'{split} storm')}. “Calibrated” is what `predict` gives there, and “Withheld” "
        "what it gives with no station. The other two are rules of thumb.",
        measure="Typical error; shorter is better.",
        bars=hourly.rmse.dropna().sort_values().to_dict(),
        format="{:.2f} m/s",
        facts=[
            (f"{own.coverage:.0%}", "of the reports were inside its 90% interval"),
            (f"{hourly.coverage['withheld']:.0%}", "the same, with each station withheld"),
        ],
        verdict="Only with care." if cautions else "Yes, within its interval.",
        cautions=cautions,
    )
