"""A mutant, and the folder that makes it a spec of its own."""

from __future__ import annotations

import hashlib
import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from .subjects import SUBJECTS, Subject

Files = dict[str, str]  # the text for each path in the repository

ORIGINAL = "original"  # the kind of an unmutated subject
KERNEL = "mutant"  # the name of every spec

# The reference compiles from an untouched copy of the sources, since it shares headers with them.
# A default would be served with no measurement behind it, and a baseline only takes time.
SPEC = """\
local spec = require "{module}"
local config = {{ {config} }}

local kernel = spec
for _, variant in ipairs(spec.variants or {{}}) do
  if variant.name == config.variant then kernel, spec.variants = variant, {{ variant }} end
end
for _, params in ipairs {{ spec.params or {{}}, kernel.params }} do
  for name in pairs(params) do params[name] = {{ config[name] }} end
end
if config.type then spec.options.type = {{ config.type }} end

kernel.source = "mutated/{folder}/" .. kernel.source
if type(spec.reference) == "table" and spec.reference.source:find "%.cu$" then
  spec.reference.source = "untouched/{folder}/" .. spec.reference.source
end
for _, step in ipairs(kernel.steps or {{ kernel.entry and kernel or spec }}) do
  step.entry = step.entry:gsub("^[%w_]+", "%0{tag}")
  if step ~= kernel and step ~= spec and step.source then
    step.source = "mutated/{folder}/" .. step.source
  end
end

spec.name = "{name}"
spec.default, spec.compare, spec.baseline, spec.recording = nil, nil, nil, nil
return spec
"""


class Mutant(NamedTuple):
    subject_name: str
    kind: str = ORIGINAL
    operator: str = ""
    file: str = ""
    line: int = 0
    before: str = ""
    after: str = ""

    @property
    def subject(self) -> Subject:
        return SUBJECTS[self.subject_name]

    @property
    def id(self) -> str:
        """The same under every seed, so that stored results never meet the wrong mutant."""
        edit = f"{self.subject_name} {self.file} {self.line} {self.after}"
        return hashlib.sha256(edit.encode()).hexdigest()[:8]

    @property
    def tag(self) -> str:
        """An ending for its kernels' names, which tells whose a sanitizer's report is."""
        return f"_mutant_{self.id}"

    def applied_to(self, files: Files) -> Files:
        if self.kind == ORIGINAL:
            return files
        lines = files[self.file].split("\n")
        lines[self.line - 1] = self.after
        return {**files, self.file: "\n".join(lines)}


def folders_of(subject: Subject) -> tuple[str, ...]:
    return posixpath.dirname(subject.spec), "kernels_src/common"


def read_files(root: Path) -> Files:
    folders = sorted({folder for subject in SUBJECTS.values() for folder in folders_of(subject)})
    paths = [path for folder in folders for path in sorted((root / folder).rglob("*"))]
    wanted = [path for path in paths if path.suffix in (".lua", ".cu", ".cuh")]
    return {path.relative_to(root).as_posix(): path.read_text() for path in wanted}


def spec_text(subject: Subject, tag: str) -> str:
    settings = {**subject.config, **({"type": subject.type} if subject.type else {})}
    config = ", ".join(
        f"{name} = {value}" if re.fullmatch(r"\d+|true|false", value) else f'{name} = "{value}"'
        for name, value in settings.items()
    )
    folder = posixpath.dirname(subject.spec)
    return SPEC.format(module=subject.kernel, config=config, folder=folder, tag=tag, name=KERNEL)


def write_spec(mutant: Mutant, files: Files, folder: Path, tag: str = "") -> Path:
    """Writes a spec whose one configuration is the mutant, with `tag` after its kernels' names."""
    kernel_name = re.compile(r"__global__ void\s+(__launch_bounds__\(.*?\)\s+)?\w+")
    mutated = mutant.applied_to(files)
    contents = {"spec.lua": spec_text(mutant.subject, tag)}
    for path in (path for path in files if path.startswith(folders_of(mutant.subject))):
        if path.endswith(".lua"):
            contents[posixpath.basename(path)] = files[path]
        else:
            contents[f"untouched/{path}"] = files[path]
            contents[f"mutated/{path}"] = kernel_name.sub(rf"\g<0>{tag}", mutated[path])
    for path, text in contents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder / "spec.lua"
