# The C extension, whose sources are in python/native. A `gpu` is CUDA's device number, or -1 for
# none. Streams and addresses are integers, and paths are bytes.
from collections.abc import Callable
from typing import Any, NewType

VERSION: str

_Spec = NewType("_Spec", object)
_Database = NewType("_Database", object)
_Run = NewType("_Run", object)
_Size = tuple[int, ...]

class Launcher:
    _plan: object
    def __call__(self, /, *args: Any, **keywords: Any) -> None: ...

def plan_calls(
    spec: _Spec, database: _Database, positions: dict[str, int], admitted: dict[bytes, Any], /
) -> object: ...

# The address, the type, the GPU, the shape, the strides in elements, and whether it is read-only.
def describe_array(
    capsule: object, /
) -> tuple[int, str | None, int | None, _Size, _Size | None, bool]: ...
def encode_scalar(number: object, type: str, kernel: str, name: str, /) -> bytes: ...
def is_capturing(gpu: int, stream: int, /) -> bool: ...

# The microseconds that the stream spends on what `work` queues. It is held for `hold_us` first.
def time_on_gpu(
    work: Callable[[], object], gpu: int, stream: int, hold_us: int, is_cold: bool, /
) -> float: ...
def database_path(given: bytes = ..., /) -> str: ...
def database_create() -> _Database: ...

# Forgets the handles without closing them, as a child of fork() must.
def database_disown(database: _Database, /) -> None: ...
def database_load(
    database: _Database, path: bytes, prefers_warm: bool, objective: str | None, within: float, /
) -> None: ...
def database_spec_hash(database: _Database, kernel: str, /) -> int: ...
def database_lookup(
    database: _Database, kernel: str, size: _Size, gpu: int, device: str | None, arch: str | None, /
) -> dict[str, Any]: ...
def database_prepare(
    database: _Database, kernel: str, size: _Size, gpu: int, spec_hash: int, /
) -> None: ...
def write_spec(description: str, /) -> str: ...
def parse_size(text: str, rank: int, /) -> _Size: ...
def is_builtin(name: str, /) -> bool: ...
def open_spec(kernel: bytes, text: str | None, /) -> _Spec: ...
def fetch_spec(kernel: str, database: bytes, /) -> _Spec: ...

# The label, summary and hash, whether it has sizes, the dimensions, and the fields of each Slot.
def describe_spec(
    spec: _Spec, /
) -> tuple[str, str, int, bool, list[str], list[tuple[Any, ...]]]: ...

# A scalar's value, a buffer's shape, or the length of a buffer that has no shape.
def evaluate_spec(spec: _Spec, index: int, size: _Size, gpu: int, /) -> Any: ...
def run_create(
    kernel_text_stored_trusted: tuple[bytes, str | None, bool, str | None],
    program_database_cache: tuple[bytes, bytes, int],
    sizes: str | None,
    strategy: str | None,
    budget: int,
    budget_s: float,
    seed: int,
    set: tuple[str, ...],
    jobs: int,
    timeout_s: float,
    compile_timeout_s: float,
    cover_s: float,
    gpus: str | None,
    replay: str | None,
    device: str | None,
    fresh: bool,
    sanitize: bool,
    objective: str | None,
    within: float,
    /,
) -> _Run: ...
def run_give(
    run: _Run, name: str, is_expected: bool, data: bytes | int, length: int, stream: int, /
) -> None: ...
def run_give_baseline(run: _Run, name: str, time_us: float, /) -> None: ...

# The judge gets the bytes of static shared memory and the outputs, and returns any refusal.
def run_give_judge(
    run: _Run,
    names: tuple[str, ...],
    judge: Callable[[int, dict[str, bytearray]], bytes | None],
    /,
) -> None: ...

# The messages with their kinds; any progress, as seconds, seconds left and a line; and once the run
# has ended, its status, message, summary and JSON.
def run_advance(
    run: _Run, /
) -> tuple[
    list[tuple[int, str]],
    tuple[float, float, str] | None,
    tuple[int, str, str | None, str | None] | None,
]: ...
def run_close(run: _Run, /) -> None: ...
