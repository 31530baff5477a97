"""Regular expressions that are compiled on first use."""

import gc
import pkgutil
import re
from importlib import import_module

import lsecal
from lsecal.common.patterns import compile_lazily


def test_pattern_keeps_its_flags():
    pattern = compile_lazily(r"std (\d)", re.IGNORECASE)
    assert [pattern.fullmatch(text)[1] for text in ("STD 1", "Std 2")] == ["1", "2"]
    assert pattern.sub("", "a std 3") == "a "


def test_every_pattern_compiles():
    """A syntax error would otherwise appear only for the input that needs the pattern."""
    for module in pkgutil.walk_packages(lsecal.__path__, "lsecal."):
        if module.name.startswith(("lsecal.batch", "lsecal.core", "lsecal.readers")):
            import_module(module.name)
    pattern_type = type(compile_lazily(""))
    matchers = [each.fullmatch for each in gc.get_objects() if type(each) is pattern_type]
    assert len(matchers) > 100
    assert {type(matcher.__self__) for matcher in matchers} == {re.Pattern}
