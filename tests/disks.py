"""A disk that fills up."""

import resource
from contextlib import contextmanager


@contextmanager
def full_beyond(size):
    """The system refuses to let any file of this process grow past `size` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
