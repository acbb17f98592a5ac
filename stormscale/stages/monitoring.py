"""A run's outcome for Prometheus. Ray cannot carry it: a quiet night starts no Ray, and clusters go away."""

import logging
import time

from stormscale.workspace.runs import RunRecord

log = logging.getLogger(__name__)


def outcome_metrics(record: RunRecord) -> dict[str, float]:
    """A run that did not succeed leaves the time of the last success as it was."""
    metrics = {
        "stormscale_last_run_timestamp_seconds": time.time(),
        "stormscale_last_run_rejected": record.outcome == "rejected",
        "stormscale_last_run_failed": record.outcome == "failed",
        "stormscale_storms_set_aside": len(record.set_aside),
    }
    if record.outcome in ("published", "unchanged"):
        metrics["stormscale_last_success_timestamp_seconds"] = time.time()
    return metrics


def push_outcome(record: RunRecord, gateway: str) -> None:
    from prometheus_client import CollectorRegistry, Gauge, pushadd_to_gateway

    registry = CollectorRegistry()
    for name, value in outcome_metrics(record).items():
        Gauge(name, name.replace("_", " "), registry=registry).set(value)
    try:
        pushadd_to_gateway(gateway, "stormscale", registry, {"workspace": record.workspace}, timeout=10)
    except (OSError, ValueError) as error:
        log.warning("The Pushgateway did not take the outcome: %s", error)
