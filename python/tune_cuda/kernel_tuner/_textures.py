"""Textures: the references of `texmem_args`, and CuPy's texture objects."""

from __future__ import annotations

import gc
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import InputError
from ._arguments import Argument, read_buffer

_DECLARATION = r"^([ \t]*)texture\s*<([^<>]*)>\s*(%s)\s*;"
_ADDRESS_MODES = ("wrap", "clamp", "mirror", "border")  # cudaTextureAddressMode
_OPTIONS = {
    "filter_mode": "filter",
    "address_mode": "address",
    "normalized_coordinates": "normalized",
}

# CUDA 12 removed texture references. This puts them back, on top of texture objects.
_REFERENCES = (
    "template <class T, int = 1, int = 0> struct tune_texture { cudaTextureObject_t object; };\n"
) + "".join(
    f"template <class T, int D, class... At> __device__ {result} {call}("
    f"const tune_texture<T, D, {mode}> &t, At... at)"
    f" {{ return {call}<{result}>(t.object, at...); }}\n"
    for call in ("tex1Dfetch", "tex1D", "tex2D", "tex3D")
    for mode, result in enumerate(("T", "float"))
)


def replace_references(source: str) -> str:
    replacement = r"\1__constant__ tune_texture<\2> \3;"
    source, count = re.subn(_DECLARATION % r"\w+", replacement, source, flags=re.MULTILINE)
    return f"{_REFERENCES}#line 1\n{source}" if count else source


def read_reference(name: str, given: Any, source: str) -> Argument:
    who = f"texmem_args: {name}"
    options = dict(given) if isinstance(given, Mapping) else {"array": given}
    argument = read_buffer(who, f"texmem_{name}", options.pop("array", None))
    if unknown := options.keys() - _OPTIONS.keys():
        raise InputError(f"{who}: there is no option {min(unknown)!r}")
    declared = re.search(_DECLARATION % re.escape(name), source, re.MULTILINE)
    if not declared:
        raise InputError(f"{who}: the source has no line such as `texture<float, 2> {name};`")
    texture = {_OPTIONS[key]: value for key, value in options.items() if value is not None}
    texture["as_float"] = "NormalizedFloat" in declared[2]
    shape = argument.data.shape if np.isfortran(argument.data) else argument.data.shape[::-1]
    if vector := re.fullmatch(r"\s*[a-z]+([24])\s*", declared[2].partition(",")[0]):
        texture["channels"] = channels = int(vector[1])
        shape = shape[1:] if shape[0] == channels else (shape[0] // channels, *shape[1:])
    if not re.search(rf"tex1Dfetch\s*(<[^<>]*>)?\s*\(\s*{re.escape(name)}\b", source):
        texture["shape"] = shape
    return argument._replace(keys={**argument.keys, "texture": texture}, variable=name)


def _find_object(who: str, handle: int) -> Any:
    """A handle means nothing in the process that runs the kernel, which must make its own."""
    kind = getattr(sys.modules.get("cupy.cuda.texture"), "TextureObject", None)
    for candidate in gc.get_objects() if kind else ():
        if type(candidate) is kind and candidate.ptr == handle:
            return candidate
    raise InputError(f"{who} must be the `ptr` of a cupy.cuda.texture.TextureObject that is alive")


def _read_texels(resource: Any) -> tuple[Any, dict[str, Any]]:
    array = resource.cuArr
    bits = (resource.chDesc if array is None else array.desc).get_channel_format()
    channels = sum(bits[key] > 0 for key in "xyzw")
    dtype = np.dtype(f"{'iuf'[bits['f']]}{bits['x'] // 8}")  # by cudaChannelFormatKind
    if array is not None:
        shape = (array.width, array.height, array.depth)[: array.ndim]
        texels = np.empty((*shape[:0:-1], channels * array.width), dtype)
        array.copy_to(texels)
        sys.modules["cupy"].cuda.get_current_stream().synchronize()
        return texels, {"channels": channels, "shape": shape}
    memory, layout = resource.arr.get(order="A").ravel("K"), resource.get_resource_desc()
    if "linear" in layout:
        used = memory.view(np.uint8)[: layout["linear"]["sizeInBytes"]]
        return used.view(dtype), {"channels": channels}
    width, height, pitch = (layout["pitch2D"][key] for key in ("width", "height", "pitchInBytes"))
    texels = np.ndarray((height, channels * width), dtype, memory, 0, (pitch, dtype.itemsize))
    return texels, {"channels": channels, "shape": (width, height)}


def read_object(who: str, name: str, value: Any) -> Argument:
    found = _find_object(who, int(value) if isinstance(value, np.integer) else -1)
    texels, texture = _read_texels(found.ResDesc)
    sampling = found.TexDesc.get_texture_desc()
    if sampling["sRGB"] or any(sampling["borderColor"]):
        raise InputError(f"{who}: a texture with sRGB or a border colour is not supported")
    texture["as_float"] = bool(sampling["readMode"]) and texels.dtype.kind != "f"
    if "shape" in texture:
        modes = [_ADDRESS_MODES[mode] for mode in sampling["addressMode"][: len(texture["shape"])]]
        texture["normalized"] = bool(sampling["normalizedCoords"])
        texture["filter"] = "linear" if sampling["filterMode"] else "point"
        # CUDA takes wrap and mirror for clamp unless the coordinates are normalized.
        texture["address"] = [
            mode if texture["normalized"] or mode == "border" else "clamp" for mode in modes
        ]
    return read_buffer(who, name, texels, texture=texture)
