"""Random Python expressions must have the same values after their translation to Lua."""

import ast
import json
import math
import os
import random
import warnings

from harness import BUILD, TuneTest

NAMES = {
    "n": [1, 2, 7, 64, 1000, 4097],
    "k": [0, 3, 1, 0, 8, 2],
    "d": [-3, 0, 5, -64, 2, -1],
    "r": [0.1, 2.5, -0.5, 0, -7.25, 3],
    "on": [True, False, False, True, True, False],
    "mode": ["a", "", "b", "a", 'q"\\', "n"],
    "mixed": [True, 0, 2, False, 1, 0.5],
    "auto": ["a", 0, "", 4, True, False],
}
LITERALS = "0 1 2 3 8 1_0 0x1F 0b101 0o17 0.5 .1 2. 1e2 2_5e-1 True False"
NUMBERS = ["n", "k", "d", "r", "on", "mixed"] * 2 + LITERALS.split()
TEXTS = ["mode", "auto", "'a'", '"b"', "''", "'n'", r"'q\"\\'"]
FORMS = """
    N + N; N - N; N * N; N / N; N // N; N % N; N ** N; N ** k; 2 ** N; -N; +N; ~N;
    N & N; N | N; N ^ N; N << N; N >> N; N >> k; N < N; N <= N; N > N; N >= N; N == N; N != N;
    N < N <= N; N == N != N; N and N; N or N; N or N or N; not N; N if N else N; not T; (T == T);
    (T != T); (T == N); N if T else N; N in [N, N]; N not in (N,); N in {N, N, N}; N in ();
    (T in (T, T)); N in range(N); N in range(N, N); N not in range(N, N, N); N in range(9, -9, d);
    min(N, N); max(N, N, N); max([N, N]); abs(N); int(N); round(N); round(N / 2); cdiv(N, N);
    triton.cdiv(N, n); math.ceil(N); floor(N); math.sqrt(N); log2(N)
"""
NUMBER_FORMS = [form.strip() for form in FORMS.split(";")]
TEXT_FORMS = ["(T or T)", "(T and T)", "(T if N else T)", "((N) and T)", "((N) or T)"]


class OutOfRange(ArithmeticError):
    """The manual promises nothing here."""


def cdiv(a, b):
    if b < 1 or a % 1 or b % 1:
        raise OutOfRange
    return int(-(-a // b))


FUNCTIONS = {
    "math": math,
    "floor": math.floor,
    "log2": math.log2,
    "cdiv": cdiv,
    "triton": type("triton", (), {"cdiv": staticmethod(cdiv)}),
}


def bounded(value, limit):
    if not isinstance(value, (int, float)) or not abs(value) < limit:
        raise OutOfRange
    return value


class Bound(ast.NodeTransformer):
    """Makes an expression raise OutOfRange where arithmetic gives no number, or a huge one."""

    @staticmethod
    def wrap(node, limit):
        return ast.Call(ast.Name("bounded", ast.Load()), [node, ast.Constant(limit)], [])

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, (ast.Pow, ast.LShift, ast.RShift)):
            node.right = self.wrap(node.right, 63)
        return self.wrap(node, 2**53)


def generate(rng, depth, kind):
    """Parentheses are often left out, which tests precedence and sometimes breaks the syntax."""
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(NUMBERS if kind == "N" else TEXTS)
    form = rng.choice(NUMBER_FORMS if kind == "N" else TEXT_FORMS)
    text = "".join(generate(rng, depth - 1, c) if c in "NT" else c for c in form)
    return f"({text})" if rng.random() < 0.6 else text


def python_values(text):
    """The value in each row, or None where Python raises an error. None if it is no expression."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            tree = Bound().visit(ast.parse(text, mode="eval"))
        except SyntaxError:
            return None
        code = compile(ast.fix_missing_locations(tree), "expression", "eval")
    values = []
    for row in zip(*NAMES.values()):
        try:
            values.append(eval(code, {**FUNCTIONS, "bounded": bounded, **dict(zip(NAMES, row))}))
        except (ArithmeticError, TypeError, ValueError):
            values.append(None)
    return values


class RandomExpressions(TuneTest):
    def translate(self, texts):
        lines = self.write("expressions", "".join(f"{text}\n" for text in texts))
        output = self.succeed(BUILD / "tests" / "run_python", json.dumps(NAMES), lines)
        answers = [json.loads(line) for line in output.splitlines()]
        self.assertEqual(len(answers), len(texts))
        return answers

    def compare(self, text, answer):
        """Returns the number of values that were compared."""
        expected = python_values(text)
        if expected is None:
            self.assertIsInstance(answer, str, text)
            return 0
        if isinstance(answer, str):
            # A wrong type is refused even in a branch that Python does not reach.
            self.assertRegex(answer, "where .* is needed|'in' needs a list")
            return 0
        condition, truths, lua, values = answer
        rows = [row for row in zip(expected, truths, values) if row[0] is not None]
        for want, truth, value in rows:
            self.assertIs(truth, bool(want), f"{text}\n{condition}\n{expected}\n{truths}")
            self.assertEqual(value, want, f"{text}\n{lua}\n{expected}\n{values}")
            self.assertNotIsInstance(value, bool, lua)
        return len(rows)

    def test_lua_gives_what_python_gives(self):
        rng = random.Random(int(os.environ.get("TUNE_SEED", "1")))
        texts = [generate(rng, 1 + i % 4, "T" if i % 11 == 0 else "N") for i in range(6000)]
        compared = sum(map(self.compare, texts, self.translate(texts)))
        self.assertGreater(compared, 20000)
