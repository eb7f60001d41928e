"""The garbage collector's settings, for processes that are biasnews's own."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """torch and transformers make many lasting objects, and walking them slows both start-up and exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
