"""Regular expressions that are compiled on first use. Compiling all of them would take a tenth of a short command."""

import re
from functools import cache
from typing import Any, cast


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        """Store each method of the compiled pattern, so that later calls have no overhead."""
        return self.__dict__.setdefault(name, getattr(re.compile(self.pattern, self._flags), name))


@cache
def compile_lazily(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return an object with the methods of `re.compile(pattern, flags)`. The functions of `re` do not accept it."""
    return cast("re.Pattern[str]", _LazyPattern(pattern, flags))
