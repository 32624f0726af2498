"""Writing a file so that no reader, and no crash, ever sees half of it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, *, mode: int = 0o666, durable: bool = True) -> Iterator[Path]:
    """Give an empty draft with ``path``'s suffix, which replaces it if the block ends well.

    A cache may do without ``durable``, which waits for the disk.
    """
    draft = path.with_name(f".draft-{secrets.token_hex(4)}{path.suffix}")
    draft.touch(mode, exist_ok=False)
    try:
        yield draft
        if durable:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
