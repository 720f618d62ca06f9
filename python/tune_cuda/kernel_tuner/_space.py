"""The tunables, and Python's functions of them as Lua.

A spec cannot call Python. So a function is called here, for each combination of the tunables that
it turns out to read, and the spec gets the results as a decision tree.
"""

from __future__ import annotations

import ast
import math
import numbers
import re
from collections import UserDict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from .._errors import InputError

Params = Mapping[str, Any]
Function = Callable[[Params], Any]

_MOST_CALLS = 5_000_000
_RESERVED = re.compile(
    "and|break|do|else|elseif|end|false|for|function|goto|if|in|local|nil|not|or|repeat|return|"
    "then|true|until|while|device|variant|i|tune|math|time_us|energy|watts|flops|bytes|_.*|extent_[xyz]"
)
_PICK = """\
local function _pick(node, values)
  while type(node) == "table" do
    if node.fails then error(node.fails, 0) end
    node = node.to[values[node.by]]
  end
  return node
end
local _trees = {}"""


class Lua(NamedTuple):
    """An expression, and the tunables that it names."""

    text: str
    inputs: frozenset[str] = frozenset()

    def field(self, *others: str) -> str:
        return f"function({', '.join([*others, *sorted(self.inputs)])}) return {self.text} end"


def combine(layout: str, parts: Iterable[Lua], separator: str = ", ") -> Lua:
    """Puts the parts in the place of `layout`'s %s."""
    listed = list(parts)
    inputs = frozenset(name for part in listed for name in part.inputs)
    return Lua(layout % separator.join(part.text for part in listed), inputs)


def literal(value: Any) -> str:
    if isinstance(value, Lua):
        return value.text
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return '"' + re.sub(r'[\x00-\x1f"\\]', lambda m: f"\\{ord(m[0]):03}", value) + '"'
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"[{literal(k)}] = {literal(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "{ " + ", ".join(map(literal, value)) + " }"
    return repr(value)


def macro_value(value: Any) -> bool | int | float | str:
    """As the spec has it. A whole float is text, or its macro would be an integer."""
    value = value.item() if isinstance(value, numbers.Number) and hasattr(value, "item") else value
    is_number = isinstance(value, float) and math.isfinite(value) and not value.is_integer()
    return value if is_number or isinstance(value, int) else str(value)


def as_function(who: str, given: Any, known: Container[str]) -> Function:
    """Of a function, a constant, or an expression in a string over the `known` names."""
    if callable(given):
        return lambda p: given(p)
    if not isinstance(given, str):
        return lambda p: given
    try:
        tree = ast.parse(given.strip(), mode="eval")
    except SyntaxError as error:
        raise InputError(f"{who}: {given!r} is not an expression: {error.msg}") from None
    code = compile(tree, who, "eval")
    names = [n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id in known]
    return lambda p: eval(code, {"math": math, **{name: p[name] for name in names}})


class _Unbound(BaseException):
    """A tunable was read that has no value yet. It passes a user's `except Exception`."""


class _Partial(UserDict[str, Any]):
    """A configuration that seems whole."""

    def __init__(self, names: Mapping[str, Any], bound: Params) -> None:
        self.data, self.names = dict(bound), names

    def __missing__(self, name: str) -> Any:
        raise _Unbound(name) if name in self.names else KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter({**self.names, **self.data})

    def __len__(self) -> int:
        return len({**self.names, **self.data})

    def __contains__(self, name: object) -> bool:
        return name in self.names or name in self.data

    def copy(self) -> _Partial:
        return _Partial(self.names, self.data)


def _values_of(name: str, given: Any) -> dict[Any, Any]:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise InputError(f"tune_params: {name!r} cannot be the name of a macro")
    if name.startswith(("nvml_", "tegra_")):
        raise InputError(f"tune_params: {name} is not supported, as tune changes no clock or limit")
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    values = {macro_value(value): value for value in given} if is_list else {}
    if not values:
        raise InputError(f"tune_params: {name} needs a list of values, not {given!r}")
    return values


class Space:
    """`taken` has the names that the spec needs for macros, which its tunables then avoid."""

    def __init__(self, tune_params: Mapping[str, Any], taken: Container[str] = ()) -> None:
        if not isinstance(tune_params, Mapping):
            raise InputError("tune_params: expected a dict")
        # For each tunable, the script's values by the spec's.
        self.values = {name: _values_of(name, given) for name, given in tune_params.items()}
        self.names = {
            name: f"p_{name}" if _RESERVED.fullmatch(name) or name in taken else name
            for name in self.values
        }
        self._fixed = {n: next(iter(v.values())) for n, v in self.values.items() if len(v) == 1}
        self._nodes: dict[str, str] = {}
        self._calls = 0

    def preamble(self) -> str:
        """What the expressions that were made so far need in front of them."""
        return "\n".join([_PICK, *(f"{place} = {node}" for node, place in self._nodes.items())])

    def config_of(self, stored: Params) -> dict[str, Any]:
        return {name: values[stored[self.names[name]]] for name, values in self.values.items()}

    def find(self, row: Params) -> dict[str, Any] | None:
        """The configuration that has the row's values, which may have been through JSON."""
        found = {}
        for name, values in self.values.items():
            value = row.get(name)
            key = macro_value(tuple(value) if isinstance(value, list) else value)
            key = key if key in values else macro_value(value)
            if key not in values:
                return None
            found[name] = values[key]
        return found

    def position(self, config: Params) -> list[int]:
        return [list(v).index(macro_value(config[name])) for name, v in self.values.items()]

    def substitute(self, text: str) -> Function:
        """Gives the text with the tunables' values in place of their names."""
        return lambda p: re.sub(r"\w+", lambda m: str(macro_value(p.get(m[0], m[0]))), text)

    def count(self, holds: Function, bound: Params | None = None) -> Iterator[int]:
        """Numbers that add up to how many configurations satisfy `holds`."""
        bound = bound or self._fixed
        try:
            if holds(_Partial(self.values, bound)):
                yield math.prod(len(v) for name, v in self.values.items() if name not in bound)
        except _Unbound as unbound:
            for value in self.values[unbound.args[0]].values():
                yield from self.count(holds, {**bound, unbound.args[0]: value})

    def tabulate(self, who: str, function: Function, *, defers_errors: bool = True) -> Lua:
        """An exception may come from a combination that the restrictions rule out. So as a rule it
        becomes an error that the spec raises if it is ever asked for that combination."""

        def leaf(p: Params) -> Lua:
            self._calls += 1
            if self._calls > _MOST_CALLS:
                raise InputError(
                    f"{who}: it reads over {_MOST_CALLS:,} combinations of tunables; split it into "
                    "parts that each read a few"
                )
            try:
                result = literal(function(p))
            except Exception as error:
                if not defers_errors:
                    raise
                result = literal({"fails": f"{who}: {type(error).__name__}: {error}"})
            return Lua(self._intern(result) if len(result) > 40 else result)

        self._calls = 0
        return self._lookup(self._tree(leaf, self._fixed))

    def among(self, configs: Iterable[Params]) -> Lua:
        """True for these configurations, and nil for all others."""

        def tree(names: list[str], rows: list[Params]) -> Lua:
            if not names:
                return Lua("true")
            groups: dict[Any, list[Params]] = {}
            for row in rows:
                groups.setdefault(macro_value(row[names[0]]), []).append(row)
            return self._branch(names[0], {k: tree(names[1:], v) for k, v in groups.items()})

        return self._lookup(tree(list(self.values), list(configs)))

    def _tree(self, leaf: Callable[[Params], Lua], bound: Params) -> Lua:
        try:
            return leaf(_Partial(self.values, bound))
        except _Unbound as unbound:
            name = unbound.args[0]
        to = {k: self._tree(leaf, {**bound, name: v}) for k, v in self.values[name].items()}
        return next(iter(to.values())) if len(set(to.values())) == 1 else self._branch(name, to)

    def _branch(self, name: str, to: Mapping[Any, Lua]) -> Lua:
        own = self.names[name]
        inputs = frozenset([own]).union(*(child.inputs for child in to.values()))
        return Lua(self._intern(literal({"by": own, "to": to})), inputs)

    def _intern(self, text: str) -> str:
        return self._nodes.setdefault(text, f"_trees[{len(self._nodes) + 1}]")

    @staticmethod
    def _lookup(tree: Lua) -> Lua:
        values = ", ".join(f"{name} = {name}" for name in sorted(tree.inputs))
        return Lua(f"_pick({tree.text}, {{ {values} }})", tree.inputs)
