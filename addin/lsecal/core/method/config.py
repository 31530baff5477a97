"""A method with its per-analyte overrides and input options. Every entry point builds one `MethodConfig`."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lsecal.common.errors import LseError, prefix_errors
from lsecal.common.patterns import compile_lazily
from lsecal.core.method.custom_rules import extend_rules
from lsecal.core.method.input_options import InputOptions
from lsecal.core.method.method import Method
from lsecal.core.method.options import build_value_error, check_keys, list_options

METHOD_OPTIONS, INPUT_OPTIONS = list_options(Method), list_options(InputOptions)
OPTIONS = METHOD_OPTIONS | INPUT_OPTIONS | METHOD_OPTIONS  # `weights` is in both, and Method's declaration applies

_NAMED_WEIGHTING = compile_lazily(r"\s*(?:none|1 ?/ ?[xys](?![a-z]).*)\s*", re.IGNORECASE)


def is_named_weighting(weights: object) -> bool:
    """Return whether `weights` is meant as the name of a weighting, even a misspelled one, and not as a column."""
    return isinstance(weights, str) and _NAMED_WEIGHTING.fullmatch(weights) is not None


def normalize_analyte(name: str) -> str:
    """Return the form in which analyte names are compared: without letter case and spaces."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class MethodConfig:
    """Everything that a method file or a command line specifies."""

    defaults: Method = field(default_factory=Method)
    analytes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # option overrides, by analyte name
    input_options: InputOptions = field(default_factory=InputOptions)
    detects_standard_addition: bool = True  # until `standard_addition` is set explicitly
    detects_model: bool = True  # until `model` is set explicitly

    def with_options(self, options: Mapping[str, Any]) -> MethodConfig:
        """Return a copy in which `options` apply to every analyte. Raise `LseError` for an invalid key or value."""
        check_keys(options, OPTIONS)
        method_values = {name: value for name, value in options.items() if name in METHOD_OPTIONS}
        input_values = {name: value for name, value in options.items() if name in INPUT_OPTIONS}
        if is_named_weighting(options.get("weights")):
            input_values["weights"] = None
        elif "weights" in options:
            method_values["weights"] = "none"
        return MethodConfig(
            replace(self.defaults, **method_values),
            {
                analyte: {name: value for name, value in overrides.items() if name not in options}
                for analyte, overrides in self.analytes.items()
            },
            replace(self.input_options, **input_values),
            self.detects_standard_addition and "standard_addition" not in options,
            self.detects_model and "model" not in options,
        )

    def with_overrides(self, options: Mapping[str, Any], origin: str) -> MethodConfig:
        """Like `with_options`, but if the calculation changes, the method's name gains "(changed `origin`)"."""
        config = self.with_options(options)
        is_changed = any(config.resolve_method(name) != self.resolve_method(name) for name in ("", *self.analytes))
        if config.defaults.name and is_changed:
            return config.with_options({"name": f"{config.defaults.name} (changed {origin})"})
        return config

    def with_analytes(self, tables: Any) -> MethodConfig:
        """Return a copy with option overrides by analyte name. Raise `LseError` for an invalid key or value."""
        if not (isinstance(tables, Mapping) and all(isinstance(table, Mapping) for table in tables.values())):
            raise build_value_error("analytes", "a table for each analyte, such as [analytes.Pb]", tables)
        base, analytes, names = replace(self, analytes={}), {}, dict[str, str]()
        for name, table in tables.items():
            if (other := names.setdefault(normalize_analyte(name), name)) != name or not name.strip():
                raise LseError(
                    f"each analyte needs a name of its own; got {other!r} and {name!r}", parameter="analytes"
                )
            with prefix_errors(f"analyte {name!r}"):
                analytes[name] = dict(table)
                if isinstance(rules := table.get("rules"), Mapping) and self.defaults.rules and "based_on" not in rules:
                    analytes[name]["rules"] = extend_rules(self.defaults.rules, rules)
                base.with_options(analytes[name])
        return replace(self, analytes=analytes)

    @cached_property
    def _analyte_configs(self) -> dict[str, MethodConfig]:
        base = replace(self, analytes={})
        return {normalize_analyte(name): base.with_options(overrides) for name, overrides in self.analytes.items()}

    def resolve_analyte(self, analyte: str) -> MethodConfig:
        """Return the configuration with the overrides of `analyte` applied."""
        return self._analyte_configs.get(normalize_analyte(analyte), self) if self.analytes else self

    def list_files(self) -> list[Path]:
        """Return the files that options name, such as a table of levels. No output may replace them."""
        keys = [key for key, option in INPUT_OPTIONS.items() if "FILE" in option.validator.metavar]
        values = (
            getattr(self.resolve_analyte(name).input_options, key) for name in ("", *self.analytes) for key in keys
        )
        return [Path(value) for value in dict.fromkeys(values) if isinstance(value, str)]

    def resolve_method(self, analyte: str, implies_standard_addition: bool = False, implied_model: str = "") -> Method:
        """Return the method for a curve of `analyte`. What its data imply applies unless the method sets it."""
        config = self.resolve_analyte(analyte)
        if implied_model and config.detects_model and config.defaults.model == "linear":
            return replace(config.defaults, model=implied_model)
        if implies_standard_addition and config.detects_standard_addition and config.defaults.model == "linear":
            return replace(config.defaults, standard_addition=True)
        return config.defaults


def as_method_config(method: Method | MethodConfig | None) -> MethodConfig:
    """Return the `method` argument of a public function as a `MethodConfig`."""
    if not isinstance(method, Method | MethodConfig | None):
        raise build_value_error("method", "a Method, or the result of read_method", method)
    return method if isinstance(method, MethodConfig) else MethodConfig(method or Method())
