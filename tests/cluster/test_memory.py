import platform
import subprocess
import sys

import pytest

# Each thread leaves 40 MB of freed blocks between blocks that it keeps.
SCRIPT = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np, psutil
from stormscale.cluster.memory import return_free_memory, use_one_heap

use_one_heap()
with ThreadPoolExecutor(4) as pool:
    kept = list(pool.map(lambda _: [np.ones(12_500) for _ in range(400)][::50], range(4)))
before = psutil.Process().memory_info().rss
return_free_memory()
print((before - psutil.Process().memory_info().rss) / 1e6)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Other allocators are left as they are.")
def test_freed_arrays_go_back_to_the_system():
    assert float(subprocess.check_output([sys.executable, "-c", SCRIPT])) > 25
