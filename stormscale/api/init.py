"""A pipeline file to start from."""

from importlib.resources import files

from stormscale import storage
from stormscale.errors import InputError


def init(folder: storage.Location = ".") -> str:
    """Write a commented `pipeline.toml` in `folder`, unless there is one, and return its URL."""
    url = f"{storage.to_url(folder)}/pipeline.toml"
    storage.check_access(url)
    try:
        created = storage.create_bytes(
            url, files("stormscale.settings").joinpath("template.toml").read_bytes()
        )
    except FileExistsError, NotADirectoryError:
        raise InputError(f"{folder} is a file. Name the folder to write pipeline.toml in.") from None
    if not created:
        raise InputError(f"{url} exists, and is left as it is. Move it, or name another folder.")
    return url
