"""Zarr reads a lost chunk as NaN, without a word. This store raises instead."""

import logging

from zarr.abc.store import ByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from stormscale import storage
from stormscale.errors import DamagedError
from stormscale.workspace.stores import checksum

# An error abandons the reads beside it, and asyncio would list each of them at exit, after the message.
logging.getLogger("asyncio").addFilter(lambda record: "Task was destroyed" not in record.getMessage())


class _Strict(WrapperStore[Store]):
    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        found = await super().get(key, prototype, byte_range)
        if key.rpartition("/")[2].partition(".")[0] == "c":
            if found is None:
                raise DamagedError(self._url(key), "it is missing")
            content = found.to_bytes()
            if len(content) <= 4 or checksum(content[:-4]) != content[-4:]:
                raise DamagedError(self._url(key), "it has changed since it was written")
        return found

    def _url(self, key: str) -> str:
        store = self._store
        return (
            f"s3://{store.path}/{key}"
            if isinstance(store, FsspecStore)
            else f"{store}/{key}".removeprefix("file://")
        )


def strict_store(url: str) -> Store:
    if storage.is_remote(url):
        return _Strict(FsspecStore.from_url(url, storage_options=storage.S3_OPTIONS, read_only=True))
    return _Strict(LocalStore(url, read_only=True))
