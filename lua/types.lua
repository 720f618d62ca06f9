---@meta
-- The types that specs and strategies see, for the Lua language server. Nothing runs this file.
-- Add it to `workspace.library` in .luarc.json. docs/spec.md says what the fields mean.

---@alias tune.Value integer|number|boolean|string
---@alias tune.Type "i8"|"i16"|"i32"|"i64"|"u8"|"u16"|"u32"|"u64"|"f16"|"bf16"|"f32"|"f64"
---| "bool"|"e4m3"|"e5m2"|"c64"|"c128"
---@alias tune.Role "in"|"out"|"inout"|"scratch"
---@alias tune.Shape integer|integer[] One to three numbers; a function may also return them in a row.
---@alias tune.Tolerance number|{ abs: number?, rel: number? }

---A value for each tunable, by name.
---@class tune.Config
---@field variant? string Absent where the spec has no variants.
---@field [string] tune.Value

---What a function gets for a parameter named `device`.
---@class tune.Device
---@field name string
---@field arch string "sm_90", or "" if unknown.
---@field cc integer 90 for sm_90.
---@field sms integer
---@field max_threads integer A block.
---@field max_registers integer A block.
---@field max_shared integer Bytes a block, with the opt-in.
---@field l2_bytes integer 0 if unknown.
---@field memory_bytes integer 0 if unknown.

---@class tune.Arg
---@field [1] string The name.
---@field [2] tune.Type|function
---@field len? integer|function Elements. With it the argument is a buffer, without it a scalar.
---@field shape? (integer|string)[]|function In place of `len`: the extents, outermost first, as numbers or dimensions.
---@field role? tune.Role|function
---@field when? boolean|function With false, there is no such argument.
---@field before? string|function An argument that is listed earlier, but comes right after this one.
---@field value? number|boolean|number[]|function A scalar's value, unless it is named after a dimension.
---@field required? boolean|function Whether every launch must set a scalar, so that its `value` is only for tuning.
---@field fill? number|{ min: number, max: number }|{ file: string }|function
---@field symbol? boolean|string|function The __constant__ or __device__ variable that it fills.
---@field tolerance? tune.Tolerance|function
---@field check? "elements"|"sum"|"unordered"|"kernel"|"none"|function How an output is compared.
---@field equal_nan? boolean|function Whether NaN matches NaN.
---@field outliers? number|function The share of an output's elements that may differ.
---@field align? integer|function The bytes that a buffer's address is a multiple of.
---@field optional? boolean|function Whether a buffer may be null.
---@field pointers? integer|function Passes a table of pointers to so many equal parts of a buffer.
---@field texture? boolean|tune.Texture|function Passes a buffer as a texture object.
---@field count? integer|function Makes a member of a struct an array.

---@alias tune.Address "clamp"|"border"|"wrap"|"mirror"

---@class tune.Texture
---@field shape? tune.Shape The width comes first. Without it, the texture is of linear memory.
---@field channels? 1|2|4
---@field filter? "point"|"linear"
---@field address? tune.Address|tune.Address[]
---@field normalized? boolean Whether coordinates go from 0 to 1.
---@field as_float? boolean Whether small integers are read as floats.

---@class tune.Struct
---@field [1] string The name.
---@field [2] "struct"
---@field members (tune.Arg|tune.Struct|tune.Pointer)[]|function
---@field count? integer|function
---@field symbol? boolean|string|function

---An address within another argument's buffer.
---@class tune.Pointer
---@field [1] string The name.
---@field [2] "pointer"
---@field into string|function The name of an in, out or inout buffer.
---@field offset? integer|integer[]|function In bytes; 0 if absent. A list goes with `count`.
---@field count? integer|function
---@field when? boolean|function
---@field before? string|function

---A buffer as the copy engine sees it. Lengths are in elements, the contiguous dimension first.
---@class tune.TensorMap
---@field [1] string The name.
---@field [2] "tensor_map"
---@field of? string|function A buffer's name. With nil the map is all zeros.
---@field shape integer|integer[]|function One to five numbers.
---@field strides? integer|integer[]|function For each dimension but the first; dense if absent.
---@field box integer|integer[]|function
---@field swizzle? 0|32|64|128|function
---@field as? "tf32"|function
---@field l2_promotion? 0|64|128|256|function

---@class tune.Launch
---@field entry? string|function
---@field block? tune.Shape|function
---@field grid? tune.Shape|function
---@field shared? integer|function Dynamic shared memory, in bytes.
---@field cluster? tune.Shape|function
---@field cooperative? boolean|function Whether all blocks run at once, for grid.sync().

---@class tune.Step: tune.Launch
---@field source? string|function With this or `defines`, the step is compiled by itself.
---@field defines? table<string, tune.Value|function>|function
---@field args? string[]|function The arguments to pass, by name; all of them if absent.
---@field when? boolean|function Whether it is launched.
---@field overlap? boolean|function Whether it may start while the step before it runs.

---How to compile and launch: the reference is one, and a spec and its variants build on it.
---@class tune.Recipe: tune.Launch
---@field source? string|function A .cu file or its text; or a .cubin or .ptx file.
---@field include? string|string[]|function
---@field flags? string|string[]|function
---@field defines? table<string, tune.Value|function>|function
---@field args? (tune.Arg|tune.Struct|tune.Pointer|tune.TensorMap)[]|function
---@field steps? tune.Step[]|function
---@field by_rows? string[]|function Of a reference: its count of rows, then the buffers that have them.

---@class tune.Variant: tune.Recipe
---@field name string
---@field params? table<string, tune.Value|tune.Value[]|function>|function
---@field runtime? string|string[]|function Tunables that do not become macros.
---@field constraints? function|function[]

---@class tune.Gemm
---@field call "gemm"
---@field a string
---@field b string
---@field c string
---@field m integer
---@field n integer
---@field k integer
---@field transposed_b? boolean Whether B is stored as n x k.
---@field bias? string A buffer of n elements, which is added to each row of C.
---@field tf32? boolean Whether f32 factors may be rounded to TF32.
---@field alpha? number
---@field beta? number

---@class tune.BaselineKernel: tune.Recipe
---@field name? string

---The launch in a program that `tune capture` wrote the spec from.
---@class tune.Captured
---@field kernel string The kernel's name in the program.
---@field code string 16 hex digits that identify the program's code.
---@field any? string|string[] Scalars that may have other values in a launch that `tune exec` replaces.

---@class tune.Spec: tune.Variant
---@field size string|string[]|function The names of the dimensions.
---@field summary? string|function
---@field sizes? string|integer|function What to tune when no sizes are given.
---@field recording? string|function The CSV file that a bare --replay reads.
---@field options? table<string, tune.Value|tune.Value[]>
---@field variants? tune.Variant[]|function
---@field default? tune.Config|function
---@field compare? tune.Config[]|function
---@field reference? tune.Recipe|function
---@field checker? tune.Recipe|function The kernel that judges the outputs with check = "kernel".
---@field tolerance? tune.Tolerance|function
---@field baseline? "copy"|{ call: "copy", bytes: number? }|tune.Gemm|tune.BaselineKernel|function
---@field flops? number|function
---@field bytes? number|function
---@field captured? tune.Captured|function
---@field metrics? table<string, function>|function
---@field objective? string|{ maximize: string }|{ minimize: string }|function

---@class tune.Module
---@field kernel fun(spec: tune.Spec): tune.Spec
---@field builtin fun(name: string): tune.Spec, table<string, tune.Variant> With no name yet; and its variants.
---@field range fun(first: number, last: number, step: number?): number[] Both ends count.
---@field pow2 fun(first: integer, last: integer): integer[] The powers of two between the two.
---@field cdiv fun(a: integer, b: integer): integer a / b, rounded up.

---@type tune.Module
tune = tune -- luacheck: globals tune

---@class tune.Tunable
---@field name string
---@field values tune.Value[]

---The configurations that the constraints allow at one size.
---@class tune.Space
---How many there are. Where they are too many to list: math.huge, or a variant's combinations.
---@field count fun(self: tune.Space, variant: string?): number
---All of them, in a fixed order.
---@field each fun(self: tune.Space): fun(): tune.Config?
---One that has not been requested yet, or nil if none is left.
---@field random fun(self: tune.Space, variant: string?): tune.Config?
---Those that differ from `config` in one tunable.
---@field neighbours fun(self: tune.Space, config: tune.Config): tune.Config[]
---Whether the space has it. A value that its tunable lacks is an error.
---@field contains fun(self: tune.Space, config: tune.Config): boolean
---A number that only equal configurations share, for use as a table's key.
---@field id fun(self: tune.Space, config: tune.Config): integer
---The variants' names; empty where the spec has none.
---@field variants fun(self: tune.Space): string[]
---Sorted by name. `variant` is needed where there are several.
---@field tunables fun(self: tune.Space, variant: string?): tune.Tunable[]

---@class tune.Result
---@field config tune.Config
---@field time number Seconds; math.huge for a failure.

---A Gaussian process that follows the run by itself. It suggests what is untried, or else nil.
---@class tune.Model
---A draw to start with: one that is compiled already, or else of mostly powers of two.
---@field opening fun(self: tune.Model, variant: string?): tune.Config?
---The one expected to gain the most over the best, or over the best of `variant`, for its compile time.
---@field suggest fun(self: tune.Model, variant: string?): tune.Config?
---As suggest, among those that differ from `config` in `changes` (default 1) tunables at most.
---@field suggest_near fun(self: tune.Model, config: tune.Config, changes: integer?): tune.Config?
---As suggest, among those that need no compile.
---@field suggest_compiled fun(self: tune.Model, variant: string?): tune.Config?
---The mean and deviation of its merit: its rank among the answers, as a normal score. Higher is faster.
---@field predict fun(self: tune.Model, config: tune.Config): number, number

---The measurements at one size. Asking for a new one past the budget ends the strategy.
---@class tune.Run
---Waits for the time in seconds; math.huge for a configuration that fails or is not in the space.
---@field measure fun(self: tune.Run, config: tune.Config): number
---As measure, with all of them in flight together.
---@field measure_many fun(self: tune.Run, configs: tune.Config[]): number[]
---Requests a measurement, and waits only while too many are in flight.
---@field submit fun(self: tune.Run, config: tune.Config?)
---Waits for the next answer. False at once if nothing is in flight.
---@field wait fun(self: tune.Run): boolean
---Whether the budget or the space is used up.
---@field done fun(self: tune.Run): boolean
---Whether it has been requested, answered or not.
---@field tried fun(self: tune.Run, config: tune.Config): boolean
---How many requests are in flight.
---@field pending fun(self: tune.Run): integer
---How many in flight keep the workers busy.
---@field width fun(self: tune.Run): integer
---Every answer but the first `skip`, in the order of arrival.
---@field history fun(self: tune.Run, skip: integer?): tune.Result[]
---The fastest `count` (default 1) that did not fail, fastest first.
---@field leaders fun(self: tune.Run, count: integer?): tune.Result[]
---Untried configurations that the database has for this size, best first.
---@field stored fun(self: tune.Run): tune.Config[]
---As stored, followed by the untried among the fastest `depth` (default 3) of each prior.
---@field hints fun(self: tune.Run, depth: integer?): tune.Config[]
---@field model fun(self: tune.Run): tune.Model
---Until the tuner stops this search; math.huge with no time budget.
---@field seconds_left fun(self: tune.Run): number
---The most configurations that may be tried in all; math.huge with no such limit.
---@field budget fun(self: tune.Run): number
---Tells the progress display how many more are likely to follow.
---@field expect fun(self: tune.Run, more: number)

---@alias tune.Strategy fun(space: tune.Space, run: tune.Run)
