"""Keep native libraries to one thread.

Our matrices are small, so threads that wait for each other slow a busy machine a hundredfold. Parallel work belongs to
Ray, and one thread rounds the same way everywhere.
"""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager:
    return _libraries(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _libraries(modules_imported: int) -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, and they change only with an import."""
    return ThreadpoolController()
