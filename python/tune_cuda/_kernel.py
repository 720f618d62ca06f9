"""Kernel and load."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from . import _native, _origin, _torch
from ._arrays import export_for_launch
from ._errors import InputError, warn
from ._options import Options, Sizes, check_names, fraction_within, size_text, sizes_text
from ._origin import Origin, PathName
from ._results import Results, Row, first_gpu, stored_rows
from ._signature import NO_GPU, Problem, Signature, Size
from ._tuning import Baseline, Job, tune_on_arrays, tune_on_sizes, turn_to_autotune
from ._view import Answer, DatabaseView, Goal, view_for

Expression = str | int | float
Shape = Expression | Sequence[Expression]
Cache = Literal["cold", "warm"]


class _Settings(NamedTuple):
    database: str
    cache: Cache
    autotune: bool
    reference: Any
    tuning: Options


def _settings(
    db: PathName | None, cache: Cache, autotune: bool, reference: Any, tuning: Options | None
) -> _Settings:
    if cache not in ("cold", "warm"):
        raise InputError(f"cache: expected 'cold' or 'warm', not {cache!r}")
    if reference is not None and not callable(reference):
        raise TypeError("reference: expected a function; arrays for one call go to tune()")
    check_names(tuning or {})
    path = os.path.abspath(_native.database_path(*([] if db is None else [os.fsencode(db)])))
    return _Settings(path, cache, bool(autotune), reference, {**(tuning or {})})


class Kernel(_native.Launcher):
    """A CUDA kernel with a space of configurations. Calling it launches the best one for the size.

    A call takes the kernel's arguments in order or by name. The size comes from the arrays' shapes,
    and the launch is queued on their library's current stream.

    Args:
        source: The path of a `.cu` file, or its text.
        entry: The kernel, such as `"scale"` or `"ns::scale<float, BLOCK>"`.
        args: Its parameters, as in `"out f32 y[rows, cols], f32 x[rows, cols], f32 a, i32 cols"`.
        block, grid: One to three expressions each. An expression is a string in Python's syntax,
            over the dimensions and the tunables.
        params: The values of each tunable. Tunables become macros.
        constraints: Expressions that a configuration must satisfy.
        name: Its name in the database; by default that of the entry.
        buffers: Further keys for some buffers, as in `{"ids": {"fill": (0, "n - 1")}}`.
        metrics: Expressions that may also name `time_us`, `energy`, `watts`, `flops` and `bytes`.
        objective: What to tune for and to launch by, such as `"energy"` or `"max:cells_s"`.
        db: The database; by default the command line's.
        cache: Whether launches are timed with a cold or a warm L2 cache.
        autotune: Tune on a call's own arrays when its size has no checked answer.
        reference: The function that gives the right outputs whenever it is tuned on arrays.
        tuning: Options for all its runs, such as `{"budget": 50}`. An `objective` or a `within`
            here also holds for its calls.

    The other arguments are the spec's fields of the same names.
    """

    def __init__(
        self,
        source: PathName,
        *,
        entry: str,
        args: str,
        block: Shape,
        grid: Shape,
        params: Mapping[str, Any] | None = None,
        constraints: str | Iterable[str] | None = None,
        default: Mapping[str, Any] | None = None,
        name: str | None = None,
        size: Sequence[str] | None = None,
        sizes: Sizes | None = None,
        buffers: Mapping[str, Mapping[str, Any]] | None = None,
        shared: Expression | None = None,
        cluster: Shape | None = None,
        cooperative: bool | None = None,
        runtime: Iterable[str] | None = None,
        defines: Mapping[str, Expression] | None = None,
        flags: str | Iterable[str] | None = None,
        include: PathName | Iterable[PathName] | None = None,
        tolerance: Expression | Mapping[str, Expression] | None = None,
        flops: Expression | None = None,
        bytes: Expression | None = None,
        metrics: Mapping[str, str] | None = None,
        objective: str | None = None,
        db: PathName | None = None,
        cache: Cache = "cold",
        autotune: bool = False,
        reference: Callable[..., Any] | None = None,
        tuning: Options | None = None,
    ) -> None:
        fields = dict(
            entry=entry, args=args, block=block, grid=grid, params=params, constraints=constraints,
            default=default, name=name, size=size, buffers=buffers, shared=shared, cluster=cluster,
            cooperative=cooperative, runtime=runtime, defines=defines, flags=flags, include=include,
            tolerance=tolerance, flops=flops, bytes=bytes, metrics=metrics, objective=objective,
            sizes=None if sizes is None else sizes_text(sizes),
        )  # fmt: skip
        settings = _settings(db, cache, autotune, reference, tuning)
        self._start(_origin.described(source, fields), settings)

    def _start(self, origin: Origin, settings: _Settings) -> None:
        self._origin, self._settings = origin, settings
        self._read_spec()

    def _read_spec(self) -> None:
        self._view = self._view_for(self._origin.open(self._settings.database), self._goal())
        self._plan = self._view.plan

    def _goal(self, objective: str | None = None, within: float | str | None = None) -> Goal:
        """What is not given here is as in the options for all its runs."""
        tuning = self._settings.tuning
        fraction = fraction_within(tuning.get("within") if within is None else within)
        return Goal(tuning.get("objective") if objective is None else objective, fraction)

    def _view_for(self, signature: Signature, goal: Goal) -> DatabaseView:
        settings = self._settings
        kind = (settings.cache == "warm", self._origin.is_builtin, settings.autotune)
        return view_for(signature, settings.database, *kind, goal)

    def __repr__(self) -> str:
        return f"<tune_cuda.Kernel {self._view.signature}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _create, (self._origin, self._settings)

    @property
    def name(self) -> str:
        """What the command line and C programs call it."""
        return self._view.signature.label

    @property
    def dimensions(self) -> tuple[str, ...]:
        """The names of a size's extents, in order."""
        return tuple(self._view.signature.dimensions)

    @property
    def spec(self) -> str | None:
        """The Lua spec that was written for it; None if it was loaded."""
        return self._origin.text

    def tune(
        self,
        /,
        *args: Any,
        sizes: Sizes | None = None,
        reference: Any = None,
        baseline: Baseline | None = None,
        **keywords: Any,
    ) -> Results:
        """Finds and stores the fastest correct configuration. The arrays are left as they are.

        Args:
            *args: The arguments of a call, on the GPU or the host.
            sizes: In place of arrays, the sizes to tune on made-up data: `"256..4096"`, a tuple,
                or a list of them. The sizes in between are covered too.
            reference: A function whose parameters name the arguments that it needs, and that
                returns the outputs; or the outputs themselves.
            baseline: Such a function to time beside the winner, or `{name: function}`.
            **keywords: More arguments of the kernel, and the options in `tune_cuda.Options`. A name
                that could be either is the kernel's.
        """
        self._read_spec()  # the source may have been edited
        signature, settings = self._view.signature, self._settings
        options = {k: v for k, v in keywords.items() if k not in signature.positions}
        check_names(options, list(signature.positions))
        values = signature.bind(args, {k: v for k, v in keywords.items() if k not in options})
        job = self._job(options)
        given = signature.given(values)
        if not any(slot.is_array for slot in given):
            if reference is not None or baseline is not None:
                raise TypeError("a reference or a baseline needs arrays: tune each size on its own")
            return tune_on_sizes(job, sizes, given)
        if sizes is not None:
            raise TypeError("tune takes arrays or sizes, not both")
        problem = signature.check(values, for_launch=False)
        chosen = settings.reference if reference is None else reference
        return tune_on_arrays(job, problem, chosen, baseline)

    def _job(self, options: Mapping[str, Any]) -> Job:
        settings = self._settings
        place = (settings.database, settings.cache == "warm")
        return Job(self._origin, self._view.signature, *place, {**settings.tuning, **options})

    def best(
        self,
        size: int | Sequence[int] | str,
        *,
        device: str | None = None,
        arch: int | str | None = None,
        objective: str | None = None,
        within: float | str | None = None,
    ) -> Answer:
        """The configuration that a call at this size would launch. It needs no GPU.

        One number stands for all dimensions. Without `device` (a GPU's full name) or `arch`, it is
        for this machine's first GPU, or else for the only one that the kernel was tuned on.
        With `objective` or `within`, it is the best by those in place of the kernel's own.
        """
        extents = _native.parse_size(size_text(size), len(self.dimensions))
        if device is None and arch is None:
            device, arch = first_gpu() or (None, None)
        view = self._view
        if objective is not None or within is not None:
            view = self._view_for(view.signature, self._goal(objective, within))
        view.reload(only_if_changed=True)
        return view.look_up(extents, NO_GPU, device, None if arch is None else str(arch))

    def results(
        self, *, objective: str | None = None, within: float | str | None = None
    ) -> list[Row]:
        """A row for each current measurement, failures included, as `pandas.DataFrame` takes.

        Each size's rows are ranked as for `best`.
        """
        self._view.reload(only_if_changed=True)
        self._view.require_this_version()
        return stored_rows(self.name, self._settings.database, *self._goal(objective, within))

    def torch_op(self, name: str | None = None) -> Any:
        """Registers and returns a PyTorch operator, for use under `torch.compile`.

        It takes what a call does, writes to its outputs, and has no gradient. `name` is like
        `"mylib::softmax"`; by default it is the kernel's, in the namespace `tune`.
        """
        own = "tune::" + re.sub(r"\W", "_", self.name)
        return _torch.register(name or own, self._view.signature, self)

    # A call is made in launcher.c, which turns to these three for what is not on its fast path.

    @_torch.Untraced
    def _check(self, args: Sequence[Any], keywords: Mapping[str, Any] | None) -> None:
        signature = self._view.signature
        signature.check(signature.bind(args, keywords or {}), for_launch=True)

    @_torch.Untraced
    def _export(self, values: list[Any]) -> tuple[list[Any], int, bool]:
        return export_for_launch(values, self._view.signature.buffers)

    @_torch.Untraced
    def _admit(
        self, admitted: object, values: list[Any], stream: int, key: bytes | None
    ) -> tuple[int, Size] | None:
        """Gives the GPU and the size; or None if the spec has changed since the call began."""
        view, autotunes = self._view, self._settings.autotune
        if admitted is not view.admitted:
            self._plan = view.plan
            return None
        problem = view.signature.check(values, for_launch=True)
        gpu, size = problem.gpu or 0, problem.size
        # Reading the file again slows the next calls, so it is done only where it could help.
        if all(size) and not view.has_answer(size, gpu, checked=autotunes):
            view.reload()
        if all(size) and autotunes and not view.has_answer(size, gpu, checked=True):
            if _native.is_capturing(gpu, stream):
                warn(f"{self.name} is not tuned at {size_text(size)} while a graph is captured")
                key = None
            elif not self._autotune(problem):
                return None
        view.admit(key, size, gpu)
        return gpu, size

    def _autotune(self, problem: Problem) -> bool:
        """False if it has had to switch to the version on disk, and has not tuned."""
        view, settings = self._view, self._settings
        with turn_to_autotune(settings.database):
            view.reload()
            if view.has_answer(problem.size, problem.gpu or 0, checked=True):
                return True
            job = self._job({})
            if not self._origin.still_gives(view.signature, settings.database):
                if not view.is_usable:
                    self._read_spec()
                    return False
                # An edit must not change a running program's kernel, and the database has a copy.
                job = job._replace(origin=Origin(self.name, is_stored=True))
            if view.has_other_version:
                warn(
                    f"tuning {self.name} makes the results of its other version stale; if both are "
                    "in use, give each a name="
                )
            tune_on_arrays(job, problem, settings.reference, None)
        return True


def _create(origin: Origin, settings: _Settings) -> Kernel:
    kernel = Kernel.__new__(Kernel)
    kernel._start(origin, settings)
    return kernel


def load(
    kernel: PathName,
    *,
    db: PathName | None = None,
    cache: Cache = "cold",
    autotune: bool = False,
    reference: Callable[..., Any] | None = None,
    tuning: Options | None = None,
) -> Kernel:
    """A built-in, a `.lua` spec, or a kernel in the database, with any options after a colon:
    `"matmul:type=bf16"`. The other arguments are as for `Kernel`."""
    return _create(_origin.named(kernel), _settings(db, cache, autotune, reference, tuning))
