"""Mistakes that kernel authors make, and which of them explains a backend's wrong values.

A model says which outputs a kernel with that one mistake could give. Such a kernel still rounds as
it likes, so a model gives an interval, as the oracle does.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec.structs import replace

import refops
from refops import wide
from refops.dtypes import Array, extremes, float_format, integer_range, kind_of
from refops.quantized import NotModelled
from refops.shapes import as_rows

from .case import Case, Quant
from .expected import Accepted, Expected
from .judge import wrong_elements
from .ops import OPS
from .oracle import quantized
from .oracle.expect import expect
from .problem import problem_of
from .tensor import Tensor

_DOUBLE_ROUNDING = 0.25  # steps by which TFLite's fixed-point kernels can miss the nearest


class Inapplicable(Exception):
    """The mistake cannot be made on this case."""


class Scene:
    """A valid case, seen as a row of inputs for each output. Outputs are flat."""

    def __init__(self, case: Case) -> None:
        self.case, self.problem, self.x = case, problem_of(case), case.input.array()
        self.op, self.family = case.op.removeprefix("reduce_"), OPS[case.op].family

    @cached_property
    def rows(self) -> Array:
        _only_if(self.family in ("reduce", "arg") and self.x.size)
        return as_rows(self.x, self.problem.axes)

    @cached_property
    def right(self) -> Accepted:
        outputs = expect(self.case).outputs
        return Accepted(*map(flat, zip(*outputs, strict=True)))

    def asked(self, rows: Array, **changes: object) -> Expected:
        """Of a right kernel, for other rows or other arguments."""
        along = {"axis": 1} if self.family == "arg" else {"axes": (1,), "scalar_axis": False}
        case = replace(self.case, input=Tensor.of(rows), keepdims=False, **along | changes)
        expected = expect(case)
        _only_if(expected.outputs)
        return expected

    def given(self, rows: Array, **changes: object) -> Accepted:
        return self.asked(rows, **changes).outputs[0]

    def only_where(self, bites: Array, spoiled: Accepted) -> Accepted:
        """Elsewhere the kernel must be right, or a model's slack would explain other mistakes."""
        return Accepted(*map(partial(np.where, bites), spoiled, self.right))

    def steps(self) -> tuple[Array, Array]:
        """The unrounded result, counted from the output's zero point, and its uncertainty."""
        _only_if(self.problem.quant)
        source, target = quantized.quantizations(self.case)
        rows, op = self.rows, self.op
        if op == "prod":
            reals = (rows.astype(np.float64) - source.zero_point) * source.scale
            steps = np.clip(np.nan_to_num(reals.prod(1) / target.scale), -(2.0**52), 2.0**52)
            return steps, np.abs(steps) * (rows.shape[1] + 2) * 2.0**-23
        if op in ("max", "min"):
            rows = getattr(rows, op)(1, keepdims=True)
        return quantized.unrounded(op, rows, len(self.problem.axes), source, target)

    @property
    def z_out(self) -> int:
        return self.case.quant[1].zero_point if self.case.quant else 0

    def nearest(self, steps: Array, error: Array) -> list[Array]:
        """The rounded result with its zero point, not yet clamped, and the ends around it."""
        slack = _DOUBLE_ROUNDING * (self.case.format == "tflite")
        return [
            end + self.z_out for end in (np.rint(steps), *quantized.nearest(steps, error + slack))
        ]

    def clamped(self, *ends: Array) -> Accepted:
        limits = integer_range(self.x.dtype)
        return Accepted(*(np.clip(end, *limits).astype(self.x.dtype) for end in ends))


Model: TypeAlias = Callable[[Scene], Accepted]


class Cause(NamedTuple):
    phrase: str
    model: Model
    is_telling: Callable[[Scene], bool] = lambda _: True  # or too wide there to be evidence


def explain(observed: Sequence[tuple[Case, Sequence[Array]]]) -> str | None:
    """The simplest mistake that reproduces every output, if some output is wrong.

    The outputs have the right number, shapes and types.
    """
    seen = [(Scene(case), flat(outputs)) for case, outputs in observed]
    seen.sort(key=lambda pair: pair[0].x.size)  # small cases rule most models out, and cheaply
    wrong = [scene for scene, got in seen if not _fits(scene, scene.right, got)]
    for phrase, model, is_telling in CAUSES:
        fits = (_fits(scene, predicted(model, scene), got) for scene, got in seen)
        if any(map(is_telling, wrong)) and all(fits):
            return phrase
    return None


def predicted(model: Model, scene: Scene) -> Accepted:
    with suppress(Inapplicable, NotModelled), np.errstate(all="ignore"):
        return model(scene)
    return scene.right


def flat(arrays: Sequence[Array]) -> Array:
    return np.concatenate([np.ravel(array) for array in arrays])


def _fits(scene: Scene, accepted: Accepted, got: Array) -> bool:
    if kind_of(got.dtype) == "int" and (wraps := accepted.lo > accepted.hi).any():
        got = np.where(wraps & ((got >= accepted.lo) | (got <= accepted.hi)), accepted.value, got)
        accepted = Accepted(*(np.where(wraps, accepted.value, end) for end in accepted))
    return not wrong_elements(scene.case, accepted, got).any()


def _only_if(condition: object) -> None:
    if not condition:
        raise Inapplicable


# Rounding and clamping


def _rounding(
    scene: Scene, rule: Callable[[Array], Array], after_zero_point: bool = False
) -> Accepted:
    steps, error = scene.steps()
    inside = scene.z_out * after_zero_point
    reals = (steps, steps - error, steps + error)
    return scene.clamped(*(rule(real + inside) + (scene.z_out - inside) for real in reals))


def _wrapping(scene: Scene) -> Accepted:
    """Where the interval wraps too, its `lo` is above its `hi`."""
    value, lo, hi = scene.nearest(*scene.steps())
    lowest, highest = integer_range(scene.x.dtype)
    anything = (hi - lo >= highest - lowest) | (np.abs(value) >= 2**31)
    ends = value, np.where(anything, lowest, lo), np.where(anything, highest, hi)
    wrapped = Accepted(*(end.astype(np.int64).astype(scene.x.dtype) for end in ends))
    return scene.only_where((lo < lowest) | (hi > highest), wrapped)


def _clamping_early(scene: Scene) -> Accepted:
    ends, limits = scene.nearest(*scene.steps()), integer_range(scene.x.dtype)
    early = [np.clip(end - scene.z_out, *limits) + scene.z_out for end in ends]
    return scene.only_where(np.not_equal(early, ends).any(0), scene.clamped(*early))


def _clamping_symmetrically(scene: Scene) -> Accepted:
    _only_if(scene.problem.quant and scene.x.dtype.kind == "i")
    return Accepted(*(np.maximum(end, -integer_range(end.dtype)[1]) for end in scene.right))


def _integer_mean(scene: Scene, divide: Callable[[Array, int], Array]) -> Accepted:
    _only_if(scene.op == "mean" and kind_of(scene.x.dtype) == "int")
    means = divide(scene.rows.astype(object).sum(1), scene.rows.shape[1]).astype(scene.x.dtype)
    return scene.given(means[:, None])


def _truncated(totals: Array, n: int) -> Array:
    return np.asarray(np.sign(totals) * (np.abs(totals) // n))


# Narrow types


def _wrapped(totals: Array, bits: int, signed: bool = True) -> Array:
    half = 2 ** (bits - 1) * signed
    return np.asarray((totals + half) % 2**bits - half)


def _accumulator(scene: Scene, narrow: Callable[[Array], Array], centred: bool = False) -> Accepted:
    """`narrow` spoils the total of the stored integers, or of their distances from zero."""
    _only_if(kind_of(scene.x.dtype) == "int" and scene.op in ("sum", "mean"))
    rows, is_mean = scene.rows, scene.op == "mean"
    n, totals = rows.shape[1], rows.astype(object if rows.itemsize == 8 else np.int64).sum(1)
    if not scene.case.quant:
        result = wide.narrow(_truncated(narrow(totals), n if is_mean else 1), rows.dtype)
        return scene.only_where(narrow(totals) != totals, Accepted.exactly(result))
    source, target = quantized.quantizations(scene.case)
    totals = totals - n * source.zero_point * centred
    lost = (narrow(totals) - totals) * source.scale / target.scale / (n if is_mean else 1)
    steps, error = scene.steps()
    spoiled = scene.clamped(*scene.nearest(steps + lost, error + np.abs(lost) * 2.0**-21))
    return scene.only_where(lost != 0, spoiled)


def _accumulators(bits: int) -> Iterator[Cause]:
    ways: list[Callable[[Array], Array]] = [
        partial(_wrapped, bits=bits),
        lambda totals: _wrapped(totals, bits, signed=bool((totals < 0).any())),
        lambda totals: np.clip(totals, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1),
    ]
    for narrow in ways:
        for centred in (False, True):
            model = partial(_accumulator, narrow=narrow, centred=centred)
            yield Cause(f"{bits}-bit accumulator", model)


def _is_wider_than(scene: Scene, narrow: str) -> bool:
    dtype = scene.x.dtype
    if scene.case.quant or kind_of(dtype) not in ("int", "float") or dtype.itemsize == 1:
        return False
    if kind_of(dtype) == "int":
        return integer_range(dtype)[1] * float_format(narrow).roundoff > 1
    return dtype.itemsize > np.dtype(narrow).itemsize


def _back(reals: Array, dtype: np.dtype[np.generic]) -> Array:
    if kind_of(dtype) != "int":
        return reals.astype(dtype)
    lowest, highest = integer_range(dtype)
    whole = [min(max(real, lowest), highest) for real in np.nan_to_num(reals).tolist()]
    return np.array([int(number) for number in whole], dtype)


def _converted(reals: Accepted, dtype: np.dtype[np.generic]) -> Accepted:
    """A float above an integer type's range saturates or, on x86, becomes its lowest value."""
    value, lo, hi = (_back(end, dtype) for end in reals)
    if kind_of(dtype) == "int":
        lowest, highest = integer_range(dtype)
        hi[(reals.hi.astype(np.float64) >= float(highest + 1)) & (lo > lowest)] = lowest
    return Accepted(value, lo, hi)


def _narrow_input(scene: Scene, narrow: str) -> Accepted:
    _only_if(_is_wider_than(scene, narrow))
    return scene.given(
        _back(scene.rows.astype(narrow).ravel(), scene.x.dtype).reshape(scene.rows.shape)
    )


def _narrow_output(scene: Scene, narrow: str) -> Accepted:
    _only_if(_is_wider_than(scene, narrow) and scene.family != "arg")
    return _converted(Accepted(*(end.astype(narrow) for end in scene.right)), scene.x.dtype)


def _in_narrow_type(scene: Scene, narrow: str) -> Expected:
    _only_if(_is_wider_than(scene, narrow) and scene.family == "reduce")
    return scene.asked(scene.rows.astype(narrow), format="onnx", opset=18, index_type=None)


def _narrow_kernel(scene: Scene, narrow: str) -> Accepted:
    expected = _in_narrow_type(scene, narrow)
    value, lo, hi = expected.outputs[0]
    if expected.advisory:  # it may have overflowed on the way
        lo, hi = np.full_like(value, -np.inf), np.full_like(value, np.inf)
    return _converted(Accepted(value, lo, hi), scene.x.dtype)


def _is_short(scene: Scene, narrow: str) -> bool:
    """Whether errors in the narrow type stay too small to pass for a lost term."""
    with suppress(Inapplicable), np.errstate(all="ignore"):
        is_short = scene.rows.shape[1] ** 2 * float_format(narrow).roundoff <= 1 / 8
        return is_short and not _in_narrow_type(scene, narrow).advisory
    return False


def _narrow_integers(scene: Scene) -> Accepted:
    _only_if(scene.x.dtype.name in ("int64", "uint64"))
    narrow = scene.x.dtype.name.replace("64", "32")
    if scene.family in ("split", "squeeze"):
        return Accepted.exactly(scene.right.value.astype(narrow).astype(scene.x.dtype))
    value = scene.given(scene.rows.astype(narrow)).value
    return Accepted.exactly(value.astype(scene.right.value.dtype))


def _narrow_index(scene: Scene, bits: int, signed: bool) -> Accepted:
    _only_if(scene.family == "arg")
    return Accepted.exactly(_wrapped(scene.right.value, bits, signed))


def _other_signedness(scene: Scene) -> Accepted:
    _only_if(scene.x.dtype.kind in "iu" and scene.op in ("max", "min", "arg_max", "arg_min"))
    flipped = scene.rows.view(f"{'u' if scene.x.dtype.kind == 'i' else 'i'}{scene.x.itemsize}")
    result = getattr(refops, scene.case.op)(flipped, 1)
    return Accepted.exactly(result.astype(scene.right.value.dtype))


# Quantization parameters


def _requantizing(scene: Scene, mistake: Callable[[Quant, Quant], tuple[Quant, Quant]]) -> Accepted:
    _only_if(scene.case.quant and scene.family == "reduce")
    return scene.given(scene.rows, quant=mistake(*scene.case.quant or ()))


def _zero_point_once(scene: Scene) -> Accepted:
    _only_if(scene.case.quant and scene.op in ("sum", "mean"))
    surplus = (scene.rows.shape[1] - 1) * quantized.quantizations(scene.case)[0].zero_point
    return _accumulator(scene, lambda totals: totals + surplus)


# Loops


def _idle(scene: Scene) -> Array:
    """An element that changes no result, except for a mean's count."""
    zero_point = scene.case.quant[0].zero_point if scene.case.quant else 0
    lowest, highest = extremes(scene.x.dtype)
    idle = {"prod": 1, "log_sum_exp": lowest, "any": False, "all": True}
    idle |= {"max": lowest, "arg_max": lowest, "min": highest, "arg_min": highest}
    _only_if(scene.op != "prod" or not scene.case.quant)
    return np.array(idle.get(scene.op, zero_point), scene.x.dtype)


def dropping(scene: Scene, which: Callable[[int], slice], recount: bool = False) -> Accepted:
    """`which` picks the lost elements from a row's length. A mean may count what is left."""
    rows = scene.rows.copy()
    lost = which(rows.shape[1])
    if scene.op == "prod" or (recount and scene.family == "reduce"):
        return scene.given(np.delete(rows, lost, 1))
    rows[:, lost] = _idle(scene)
    return scene.given(rows)


def _drops(phrase: str, which: Callable[[int], slice]) -> Iterator[Cause]:
    for recount in (False, True):
        yield Cause(phrase, partial(dropping, which=which, recount=recount))


def _tail(n: int, width: int) -> slice:
    return slice(n - n % width if n > width else n, n)


def _starting_from(scene: Scene, start: Callable[[Scene], float]) -> Accepted:
    _only_if(scene.op in ("max", "min", "arg_max", "arg_min"))
    pick = np.maximum if scene.op.endswith("max") else np.minimum
    return scene.given(pick(scene.rows, np.array(start(scene), scene.x.dtype)))


def _finite_identity(scene: Scene) -> float:
    _only_if(kind_of(scene.x.dtype) == "float")
    return math.copysign(float_format(scene.x.dtype).largest, float(_idle(scene)))


def _tie(scene: Scene, last: bool) -> Accepted:
    _only_if(scene.family == "arg")
    index = getattr(refops, scene.op)(scene.rows, 1, last=last)
    return Accepted.exactly(index.astype(scene.right.value.dtype))


def _skipping_nan(scene: Scene) -> Accepted:
    _only_if(kind_of(scene.x.dtype) == "float")
    return scene.given(np.where(np.isnan(scene.rows), _idle(scene), scene.rows))


def _arithmetic(scene: Scene, name: str) -> Accepted:
    _only_if(scene.problem.quant)
    return Accepted.exactly(flat(scene.problem.solve(scene.x, arithmetic=name)))


def _causes() -> Iterator[Cause]:
    """The simplest first, since several may give the same outputs."""
    for after in (False, True):
        truncating = partial(_rounding, rule=np.trunc, after_zero_point=after)
        yield Cause("truncates instead of rounding", truncating)
    yield Cause("rounds down instead of to the nearest", partial(_rounding, rule=np.floor))
    yield Cause("rounds up instead of to the nearest", partial(_rounding, rule=np.ceil))
    for after in (False, True):
        adding = partial(_rounding, rule=lambda real: np.trunc(real + 0.5), after_zero_point=after)
        yield Cause("adds a half to round, also below zero", adding)
    yield Cause("wraps instead of clamping", _wrapping)
    yield Cause("never gives the type's lowest value", _clamping_symmetrically)
    yield Cause("clamps before it adds the zero point", _clamping_early)
    for bits in (32, 16):
        yield from _accumulators(bits)

    mistakes: dict[str, Callable[[Quant, Quant], tuple[Quant, Quant]]] = {
        "ignores the input zero point": lambda a, b: (Quant(a.scale, 0), b),
        "ignores the output zero point": lambda a, b: (a, Quant(b.scale, 0)),
        "ignores the zero points": lambda a, b: (Quant(a.scale, 0), Quant(b.scale, 0)),
        "ignores the output quantization": lambda a, _: (a, a),
        "ignores the scales": lambda a, b: (a, Quant(a.scale, b.zero_point)),
        "ignores the quantization": lambda *_: (Quant(1, 0), Quant(1, 0)),
        "inverts the ratio of the scales": lambda a, b: (
            Quant(b.scale, a.zero_point),
            Quant(a.scale, b.zero_point),
        ),
    }
    for phrase, mistake in mistakes.items():
        yield Cause(phrase, partial(_requantizing, mistake=mistake))
    yield Cause("subtracts the input zero point only once", _zero_point_once)
    divisions: dict[str, Callable[[Array, int], Array]] = {
        "truncates the integer mean before it rescales": _truncated,
        "rounds the integer mean down": lambda totals, n: totals // n,
        "rounds the integer mean to the nearest": lambda totals, n: _truncated(
            2 * totals + np.sign(totals) * n, 2 * n
        ),
    }
    for phrase, divide in divisions.items():
        yield Cause(phrase, partial(_integer_mean, divide=divide))

    yield Cause("takes the last of tied indices", partial(_tie, last=True))
    yield Cause("takes the first of tied indices", partial(_tie, last=False))
    yield Cause("starts from zero", partial(_starting_from, start=lambda _: 0))
    yield Cause("starts from a finite value", partial(_starting_from, start=_finite_identity))
    yield Cause("skips NaN", _skipping_nan)
    yield Cause("confuses signed and unsigned", _other_signedness)
    for bits, signed in ((16, False), (16, True), (8, False), (8, True)):
        yield Cause(f"{bits}-bit index", partial(_narrow_index, bits=bits, signed=signed))
    yield from _drops("drops the last element", lambda n: slice(n - 1, n))
    yield from _drops("drops the last element", lambda n: slice(max(n - 1, 1), n))  # unless alone
    yield from _drops("drops the first element", lambda n: slice(0, 1))
    yield from _drops("drops the first element", lambda n: slice(0, min(n - 1, 1)))
    for width in (4, 8, 16, 32):
        phrase = f"drops what follows the last whole block of {width}"
        yield from _drops(phrase, partial(_tail, width=width))

    yield Cause("goes through 32-bit integers", _narrow_integers)
    for narrow in ("float64", "float32", "float16"):
        for model in (_narrow_output, _narrow_input, _narrow_kernel):
            is_telling = partial(_is_short, narrow=narrow) if model is _narrow_kernel else bool
            yield Cause(f"goes through {narrow}", partial(model, narrow=narrow), is_telling)
    for name in refops.ARITHMETICS:
        yield Cause(f"matches the arithmetic {name}", partial(_arithmetic, name=name))


CAUSES = tuple(_causes())
