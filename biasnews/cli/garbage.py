"""The garbage collector's settings, for processes that are biasnews's own."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """torch and transformers make a million lasting objects, which take seconds to walk again and again."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
