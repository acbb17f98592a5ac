"""Where Ray Tune keeps an experiment."""

from dataclasses import asdict

from stormscale import storage
from stormscale.workspace.folders import to_json
from stormscale.workspace.results import Key
from stormscale.workspace.versions import stamp


def claim_folder(workspace: str, key: Key) -> str:
    """The folder of the search that leads to a result, marked as ours."""
    url = f"{workspace}/tune/{key.name}-{key.fingerprint}"
    storage.create_bytes(f"{url}/search.json", to_json(stamp("search") | {"key": asdict(key)}))
    return url
