"""The C library's allocator, which by default gives large blocks back to the system as soon as they are freed."""

import numpy as np

_LARGEST_KEPT = 31 * 2**20  # glibc does not adapt to blocks above 32 MiB


def reuse_large_blocks() -> None:
    """For a loop that makes arrays of megabytes, whose pages would else be fetched and zeroed anew each time.

    glibc keeps blocks up to the largest size that it has seen freed. This one is never touched, and costs nothing.
    """
    np.empty(_LARGEST_KEPT, np.uint8)
