"""Say in one message why something stopped, and what to change."""

import errno
import re

from biasnews.errors import UserError, first_line

OUT_OF_MEMORY = (
    "out of memory. Lower hardware.micro_batch_tokens (training and scoring) or hardware.sample_batch "
    "(sampling); for a large model, add hardware.activation_checkpointing=true and train.lora_rank=16, or "
    "use hardware=fsdp"
)
_NO_SPACE = re.compile(r"No space left on device|File too large|quota exceeded", re.IGNORECASE)
_NO_MEMORY = re.compile(
    r"out of memory|can't allocate memory|Cannot allocate memory|bad_alloc", re.IGNORECASE
)


def known_cause(error: BaseException) -> str | None:
    """The message for a failure that is not a bug, even where a library has wrapped it in its own type."""
    link: BaseException | None = error
    while link is not None:
        if isinstance(link, UserError):
            return str(link)
        if isinstance(link, MemoryError) or _NO_MEMORY.search(str(link)):
            return OUT_OF_MEMORY
        if _NO_SPACE.search(str(link)):
            return (
                f"the disk is full ({first_line(link)}). Free some space, for example with `biasnews cache "
                "prune`; the same command then carries on"
            )
        if isinstance(link, FloatingPointError):
            return f"{link}; lower the learning_rate"
        if isinstance(link, OSError) and link.errno in (
            errno.EACCES,
            errno.EROFS,
            errno.ENOTDIR,
            errno.EISDIR,
        ):
            return f"{link.filename}: {link.strerror}"
        link = link.__cause__ or link.__context__
    return None
