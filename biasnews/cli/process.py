"""For processes that are biasnews's own. torch and transformers make many lasting objects, and walking them
slows both start-up and exit.
"""

import atexit
import gc
import os
import sys
from typing import NoReturn


def collect_garbage_rarely() -> None:
    gc.set_threshold(100_000)


def exit_without_teardown(code: int) -> NoReturn:
    """Teardown takes a second. In it gloo can abort, and Triton reports frozen objects as leaks."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
