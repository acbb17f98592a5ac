"""How much a table may hold. Each limit is far above real use, and is checked before the memory is spent."""

from stormscale.errors import InputError

FILE_BYTES = 500_000_000
COLUMNS = 2_000
ROWS = 20_000_000
YEARS = range(1840, 2200)
STORM_DAYS = 90
RECORD_STEPS = 6_000_000
RECORD_GAP_DAYS = 300


def check(url: str, count: float, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{url} has {count:,.0f} {what}, and the limit is {limit:,}. Split it.")
