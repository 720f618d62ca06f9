"""What tune_kernel searches and how: its restrictions and its strategy."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

from .._errors import InputError, warn
from ._space import Function, Params, Space, as_function

_USUAL_BUDGET = 100
_STRATEGIES = {
    "brute_force": "exhaustive",
    "random_sample": "random",
    "bayes_opt": "auto",
    "genetic_algorithm": "genetic",
    "simulated_annealing": "anneal",
    **dict.fromkeys(("mls", "greedy_mls", "ordered_greedy_mls", "greedy_ils"), "climb"),
}
# tune has nothing like these. They only choose what is tried, so another search can stand in.
_OTHER_STRATEGIES = (
    "adaptive_tabu_greywolf", "basinhopping", "diff_evo", "dual_annealing", "firefly_algorithm",
    "hybrid_vndx", "minimize", "pso", "pyatf_strategies", "skopt",
)  # fmt: skip


def _takes_config(function: Callable[..., Any], space: Space) -> Function:
    """A restriction takes a dict, or the tunables that it names, or all of them in order."""
    parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.default is p.empty]
    if all(name in space.values for name in names):
        return lambda p: function(**{name: p[name] for name in names})
    return function if len(names) == 1 else lambda p: function(*p.values())


def read_restrictions(restrictions: Any, space: Space) -> list[Function]:
    def read(given: Any) -> Function:
        if not isinstance(given, str) and not callable(given):
            raise InputError(f"restrictions: expected strings or functions, not {given!r}")
        is_text = isinstance(given, str)
        test = (
            as_function("restrictions", given, space.values)
            if is_text
            else _takes_config(given, space)
        )

        def holds(p: Params) -> bool:
            try:
                return bool(test(p))
            except ZeroDivisionError:  # another restriction is there to rule this out
                return False
            except Exception as error:
                raise InputError(f"restrictions: {given!r} raised {error!r}") from error

        return holds

    is_list = isinstance(restrictions, list | tuple | set)
    return [read(one) for one in (restrictions if is_list else [restrictions]) if one is not None]


def _positive(name: str, value: Any) -> float:
    if isinstance(value, str) or not hasattr(value, "__float__") or not 0 < value < math.inf:
        raise InputError(f"strategy_options: {name} must be a number over 0, not {value!r}")
    return float(value)


def search_options(strategy: Any, given: Any, count: Callable[[], int]) -> dict[str, Any]:
    """The options of a run. `count` gives the size of the space."""
    strategy = strategy or "brute_force"
    if strategy in _OTHER_STRATEGIES:
        warn(f"strategy: there is no {strategy!r} here, so 'bayes_opt' searches in its place")
        strategy = "bayes_opt"
    if not isinstance(strategy, str) or strategy not in _STRATEGIES:
        raise InputError(
            f"strategy: {strategy!r} is not supported; choose from {', '.join(_STRATEGIES)}"
        )
    if not isinstance(given, Mapping | None):
        raise InputError("strategy_options: expected a dict")
    known = ["max_fevals", "time_limit", *["fraction"] * (strategy == "random_sample")]
    if unknown := set(given or ()) - set(known):
        raise InputError(
            f"strategy_options: {min(unknown)!r} is not supported, only {' and '.join(known)}"
        )
    limits = {name: _positive(name, v) for name, v in (given or {}).items() if v is not None}
    usual = 0 if strategy == "brute_force" else _USUAL_BUDGET
    if strategy == "random_sample" and "max_fevals" not in limits:
        usual = math.ceil(limits.get("fraction", 0.1) * count())
    budget = (math.ceil(limits.get("max_fevals", usual)), f"{limits.get('time_limit', 0)}s")
    return {"strategy": _STRATEGIES[strategy], "budget": budget}
