"""Kernel and load."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from . import _native, _origin, _torch
from ._arrays import export_for_launch
from ._errors import InputError, warn
from ._library import Answer, library_for, reload_all
from ._options import Options, Sizes, check_names, size_text, sizes_text
from ._origin import Origin, PathName
from ._results import Results, Row, first_gpu, stored_rows
from ._signature import NO_GPU, Problem, Size
from ._tuning import Baseline, Job, tune_on_arrays, tune_on_sizes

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


@contextlib.contextmanager
def _turn_to_autotune(database: str) -> Iterator[None]:
    """The ranks of a job meet a new size together. One tunes it, and the rest find its result."""
    os.makedirs(os.path.dirname(database), exist_ok=True)
    lock = os.open(f"{database}.lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(lock, fcntl.LOCK_UN)  # a child that was forked meanwhile would keep it
        os.close(lock)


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
        db: The database; by default the command line's.
        cache: Whether launches are timed with a cold or a warm L2 cache.
        autotune: Tune on a call's own arrays when its size has no checked answer.
        reference: The function that gives the right outputs whenever it is tuned on arrays.
        tuning: Options for all its runs, such as `{"budget": 50}`.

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
        tolerance: float | Mapping[str, float] | None = None,
        flops: Expression | None = None,
        bytes: Expression | None = None,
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
            tolerance=tolerance, flops=flops, bytes=bytes,
            sizes=None if sizes is None else sizes_text(sizes),
        )  # fmt: skip
        settings = _settings(db, cache, autotune, reference, tuning)
        self._start(_origin.described(source, fields), settings)

    def _start(self, origin: Origin, settings: _Settings) -> None:
        self._origin, self._settings = origin, settings
        self._read_spec()

    def _read_spec(self) -> None:
        settings = self._settings
        signature = self._origin.open(settings.database)
        kind = (settings.cache == "warm", self._origin.is_builtin, settings.autotune)
        library = self._library = library_for(signature, settings.database, *kind)
        self._plan = _native.plan_calls(
            signature.spec, library.handle, signature.positions, library.admitted
        )

    def __repr__(self) -> str:
        return f"<tune_cuda.Kernel {self._library.signature}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _create, (self._origin, self._settings)

    @property
    def name(self) -> str:
        """What the command line and C programs call it."""
        return self._library.signature.label

    @property
    def dimensions(self) -> tuple[str, ...]:
        """The names of a size's extents, in order."""
        return tuple(self._library.signature.dimensions)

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
        signature, settings = self._library.signature, self._settings
        options = {k: v for k, v in keywords.items() if k not in signature.positions}
        check_names(options, list(signature.positions))
        values = signature.bind(args, {k: v for k, v in keywords.items() if k not in options})
        job = self._job(options)
        if not any(
            v is not None for s, v in zip(signature.slots, values, strict=True) if s.is_array
        ):
            if reference is not None or baseline is not None:
                raise TypeError("a reference or a baseline needs arrays: tune each size on its own")
            with self._reloading():
                return tune_on_sizes(job, sizes, values)
        if sizes is not None:
            raise TypeError("tune takes arrays or sizes, not both")
        problem = signature.check(values, for_launch=False)
        with self._reloading():
            chosen = settings.reference if reference is None else reference
            return tune_on_arrays(job, problem, chosen, baseline)

    def _job(self, options: Mapping[str, Any]) -> Job:
        settings = self._settings
        place = (settings.database, settings.cache == "warm")
        return Job(self._origin, self._library.signature, *place, {**settings.tuning, **options})

    @contextlib.contextmanager
    def _reloading(self) -> Iterator[None]:
        """A run that fails or is interrupted may have stored results too."""
        try:
            yield
        finally:
            reload_all(self._library.signature, self._settings.database)

    def best(
        self,
        size: int | Sequence[int] | str,
        *,
        device: str | None = None,
        arch: int | str | None = None,
    ) -> Answer:
        """The configuration that a call at this size would launch. It needs no GPU.

        One number stands for all dimensions. Without `device` (a GPU's full name) or `arch`, it is
        for this machine's first GPU, or else for the only one that the kernel was tuned on.
        """
        text = size_text(size)
        if not re.fullmatch(r"\d{1,18}(x\d{1,18})*", text):
            raise InputError(f"expected a size such as (16, 4096) or '16x4096', not {size!r}")
        extents = tuple(map(int, text.split("x")))
        if isinstance(size, str) or not isinstance(size, Iterable):
            extents *= len(self.dimensions) if len(extents) == 1 else 1
        if device is None and arch is None:
            device, arch = first_gpu() or (None, None)
        number = re.fullmatch(r"(?:sm_)?(\d{1,2})\.?(\d)[af]?", str(arch or "00"))
        if not number:
            raise InputError(f"arch: expected 90 or 'sm_90', not {arch!r}")
        self._library.reload(only_if_changed=True)
        return self._library.look_up(extents, NO_GPU, device, int(number[1] + number[2]))

    def results(self) -> list[Row]:
        """A row for each current measurement, failures included, as `pandas.DataFrame` takes."""
        return stored_rows(self.name, self._settings.database)

    def torch_op(self, name: str | None = None) -> Any:
        """Registers and returns a PyTorch operator, for use under `torch.compile`.

        It takes what a call does, writes to its outputs, and has no gradient. `name` is like
        `"mylib::softmax"`; by default it is the kernel's, in the namespace `tune`.
        """
        own = "tune::" + re.sub(r"\W", "_", self.name)
        return _torch.register(name or own, self._library.signature, self)

    # A call is made in launcher.c, which turns to these three for what is not on its fast path.

    @_torch.Untraced
    def _check(self, args: Sequence[Any], keywords: Mapping[str, Any] | None) -> None:
        signature = self._library.signature
        signature.check(signature.bind(args, keywords or {}), for_launch=True)

    @_torch.Untraced
    def _export(self, values: list[Any]) -> tuple[list[Any], int, bool]:
        return export_for_launch(values, self._library.signature.buffers)

    @_torch.Untraced
    def _admit(
        self, admitted: object, values: list[Any], stream: int, key: bytes | None
    ) -> tuple[int, Size] | None:
        """Gives the GPU and the size; or None if the spec has changed since the call began."""
        library = self._library
        if admitted is not library.admitted:
            return None
        problem = library.signature.check(values, for_launch=True)
        gpu, size = problem.gpu or 0, problem.size
        autotunes = self._settings.autotune
        if all(size) and not library.has_answer(size, gpu, checked=autotunes) and autotunes:
            if _native.is_capturing(gpu, stream):
                warn(f"{self.name} is not tuned at {size_text(size)} while a graph is captured")
                key = None
            else:
                self._autotune(problem)
                if self._library is not library:
                    return None
        library.admit(key, size, gpu)
        return gpu, size

    def _autotune(self, problem: Problem) -> None:
        before = self._library
        self._read_spec()
        if self._library is not before:
            return
        with _turn_to_autotune(self._settings.database):
            if not before.has_answer(problem.size, problem.gpu or 0, checked=True):
                with self._reloading():
                    tune_on_arrays(self._job({}), problem, self._settings.reference, None)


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
