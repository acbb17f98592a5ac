"""A MinIO server on loopback, from the `minio` on PATH (conda-forge's minio-server)."""

import os
import secrets
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.request import urlopen

from stormscale import storage
from tests.nodes import free_port


@contextmanager
def minio_bucket(folder):
    """Yields the URL of an empty bucket, with the AWS variables set for it."""
    address, user, password = f"127.0.0.1:{free_port()}", secrets.token_hex(8), secrets.token_hex(16)
    os.environ |= {"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": password}
    os.environ |= {"AWS_ENDPOINT_URL": f"http://{address}", "AWS_DEFAULT_REGION": "us-east-1"}
    settings = {
        "MINIO_ROOT_USER": user,
        "MINIO_ROOT_PASSWORD": password,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    command = ["minio", "server", "--quiet", "--address", address, folder]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                with suppress(OSError), urlopen(f"http://{address}/minio/health/cluster"):
                    break
                time.sleep(0.1)
            storage.filesystem("s3://").mkdir("typhoons")
            yield "s3://typhoons"
        finally:
            server.terminate()


def upload(folder, url):
    storage.filesystem(url).put(f"{folder}/", f"{url}/", recursive=True)
