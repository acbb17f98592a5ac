"""The published profile and gust model: the logarithmic law as in Eurocode 1 (EN 1991-1-4, section 4)."""

import numpy as np
from numpy.typing import ArrayLike

from stormscale.geo.sphere import Field

ROUGHNESS_M = {"sea": 0.001, "open": 0.03, "suburban": 0.3, "urban": 1.0}
# Between WRF's usual values for crops (0.15 m) and for forest or town (0.5 m).
WRF_LAND_ROUGHNESS_M = 0.25
STANDARD_HEIGHT_M = 10.0
# The wind of a tropical cyclone grows no further above about this height (Franklin, Black and Valde 2003).
STRONGEST_HEIGHT_M = 500.0
# The hour's highest 3-second gust lies so many standard deviations above the mean (Harper et al. 2010).
PEAK_FACTOR = 3.0


def cell_roughness(land_fraction: ArrayLike, land_m: float = WRF_LAND_ROUGHNESS_M) -> Field:
    """The roughness length in m under a grid-scale wind, as the geometric mean of land and sea."""
    return ROUGHNESS_M["sea"] * (land_m / ROUGHNESS_M["sea"]) ** np.asarray(land_fraction, float)


def mean_factor(height_m: ArrayLike, roughness_m: ArrayLike, cell_roughness_m: ArrayLike) -> Field:
    """The mean wind over the cell's 10 m wind: (z₀ / z₀,cell)^0.07 ln(z / z₀) / ln(10 / z₀,cell)."""
    friction = np.divide(roughness_m, cell_roughness_m) ** 0.07
    return friction * _log_height(height_m, roughness_m) / _log_height(STANDARD_HEIGHT_M, cell_roughness_m)


def gust_factor(height_m: ArrayLike, roughness_m: ArrayLike) -> Field:
    """The hour's highest 3-second gust over its mean, with a turbulence intensity of 1 / ln(z / z₀)."""
    return 1 + PEAK_FACTOR / _log_height(height_m, roughness_m)


def _log_height(height_m: ArrayLike, roughness_m: ArrayLike) -> Field:
    """Among the obstacles, which are some ten roughness lengths high, the wind is that at their top."""
    return np.log(np.maximum(np.minimum(height_m, STRONGEST_HEIGHT_M) / np.asarray(roughness_m), 10))
