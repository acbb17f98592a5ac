"""The part of a release that knows the anemometers. Releases of format 1 have none."""

SITES = "site-calibration"
SITE_MODEL = "sites.json"
