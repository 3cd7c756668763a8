"""From one call of the library to the interval that a correct kernel stays in."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import reduce
from ..arg import arg_max, arg_min
from ..dtypes import Array, as_dtype, float_format, kind_of, require_kind
from ..layout import split, squeeze
from ..quantized import Quant
from ..quantized.ops import QuantizedReducer
from ..quantized.params import Params
from ..shapes import Axes, Shape, arg_reduction, as_rows, reduction
from . import floats, integers, ordering, quantized
from .accepted import Accepted, Derived, Doubt, Rule, everywhere, joined

_BLOCK = 2**20  # A larger input goes a part at a time, since bounds take many wide copies.
_BOUNDS = {
    reduce.reduce_sum: (floats.of_sum, integers.of_sum),
    reduce.reduce_mean: (floats.of_mean, integers.of_mean),
    reduce.reduce_prod: (floats.of_prod, integers.of_prod),
    reduce.reduce_l1: (floats.of_l1, integers.of_l1),
    reduce.reduce_l2: (floats.of_l2, integers.of_l2),
    reduce.reduce_sum_square: (floats.of_sum_square, integers.of_sum_square),
    reduce.reduce_log_sum: (floats.of_log_sum, integers.of_logarithm),
    reduce.reduce_log_sum_exp: (floats.of_log_sum_exp, integers.of_logarithm),
}


def derive(
    function: Callable[..., Any], x: Array, /, *arguments: Any, rule: Rule, **keywords: Any
) -> list[Derived]:
    """Return each output of `function(x, ...)` with its interval, which by default is a point."""
    if isinstance(function, QuantizedReducer):
        return [_quantized(function, x, rule, *arguments, **keywords)]
    rule = rule.for_type(x.dtype)
    if isinstance(function, reduce.Reducer):
        return [_reduced(function, x, rule, *arguments, **keywords)]
    if function in (arg_max, arg_min):
        return [_indexed(function.__name__, x, rule, *arguments, **keywords)]
    result = function(x, *arguments, **keywords)
    values = result if isinstance(result, list) else [result]
    if function in (split, squeeze):
        return [_copied(value, rule) for value in values]
    unknown = f"no interval is derived for {function.__name__} in {rule.precision}"
    return [
        Derived(
            Accepted.exactly(value),
            "the result is exact",
            everywhere(value, unknown) if rule.precision else None,
        )
        for value in values
    ]


def has_interval(function: Callable[..., Any]) -> bool:
    """Whether `derive` knows how the op may round. It takes any other to be exact."""
    is_reducer = isinstance(function, reduce.Reducer | QuantizedReducer)
    return is_reducer or function in (arg_max, arg_min, split, squeeze)


def _reduced(
    reducer: reduce.Reducer, x: Array, rule: Rule, axes: Any = None, keepdims: bool = False
) -> Derived:
    require_kind(x, reducer.__name__, *reducer.kinds)
    gone, shape = reduction(x.shape, axes, keepdims)

    def of_block(block: Array) -> Derived:
        if reducer not in _BOUNDS:
            return ordering.extreme(reducer, block, gone, rule)
        of_floats, of_integers = _BOUNDS[reducer]
        if kind_of(block.dtype) == "float":
            return floats.derive(reducer, of_floats, block, gone, rule)
        return integers.derive(reducer, of_integers, block, gone, rule)

    return _shaped(_in_blocks(partial(_at_precision, of_block, gone, rule), x, gone), shape)


def _quantized(
    reducer: QuantizedReducer,
    x: Array,
    rule: Rule,
    input: Any,
    output: Any,
    axes: Any = None,
    keepdims: bool = False,
    arithmetic: str | None = None,
) -> Derived:
    if arithmetic is not None:
        value = reducer(x, input, output, axes, keepdims, arithmetic)
        return Derived(Accepted.exactly(value), f"the arithmetic {arithmetic} was demanded")
    p = Params(reducer.op, x, input, output, axes, keepdims)
    gone, shape = p.axes, p.shape
    source, target = Quant(float(p.s_in), p.z_in), Quant(float(p.s_out), p.z_out)

    def of_block(block: Array) -> Derived:
        return quantized.derive(reducer, block, source, target, gone, keepdims, rule)

    return _shaped(_in_blocks(of_block, x, gone), shape)


def _indexed(
    name: str, x: Array, rule: Rule, axis: int, keepdims: bool = False, last: bool = False
) -> Derived:
    gone, shape = arg_reduction(x.shape, axis, keepdims)

    def of_block(block: Array) -> Derived:
        return ordering.index(name, block, gone[0], last, rule)

    return _shaped(_at_precision(of_block, gone, rule, x), shape)


def _copied(value: Array, rule: Rule) -> Derived:
    def of_block(block: Array) -> Derived:
        return Derived(Accepted.exactly(block.ravel()), "the bytes are copied")

    derived = _shaped(_at_precision(of_block, (), rule, value), value.shape)
    if not rule.precision:
        return derived
    is_subnormal = (value != 0) & (np.abs(value) < float_format(rule.precision).smallest_normal)
    flushed = Doubt(np.asarray(is_subnormal), "a kernel may flush subnormal numbers to zero")
    return derived._replace(doubt=joined(derived.doubt, flushed))


def _at_precision(of: Callable[[Array], Derived], axes: Axes, rule: Rule, x: Array) -> Derived:
    """Under a declared precision, a kernel may start from the input or from its rounded form."""
    derived = of(x)
    if not rule.precision:
        return derived
    largest = float_format(rule.precision).largest
    with np.errstate(over="ignore"):
        rounded = of(x.astype(as_dtype(rule.precision)).astype(x.dtype))
    value, lo, hi = derived.accepted
    too_large = np.asarray(as_rows(np.isfinite(x) & (np.abs(x) > largest), axes).any(1))
    beyond = Doubt(too_large, f"the input is past the range of {rule.precision}")
    return Derived(
        Accepted(value, np.fmin(lo, rounded.accepted.lo), np.fmax(hi, rounded.accepted.hi)),
        f"{derived.why}, at the precision of {rule.precision}",
        joined(beyond, derived.doubt, rounded.doubt),
    )


def _in_blocks(of: Callable[[Array], Derived], x: Array, axes: Axes) -> Derived:
    kept = [axis for axis in range(x.ndim) if axis not in axes and x.shape[axis] > 1]
    if x.size <= _BLOCK or not kept:
        return of(x)
    # Row-major order is kept, since the blocks divide the outermost axis of the output.
    blocks = np.array_split(x, min(x.shape[kept[0]], 2 * x.size // _BLOCK), kept[0])
    parts = [_in_blocks(of, block, axes) for block in blocks]
    columns = zip(*(part.accepted for part in parts), strict=True)
    masks = [part.doubtful for part in parts]
    reason = next((part.doubt.reason for part in parts if part.doubt), "")
    widest = max(parts, key=lambda part: part.accepted.lo is not part.accepted.hi)
    return widest._replace(
        accepted=Accepted(*map(np.concatenate, columns)),
        doubt=joined(Doubt(np.concatenate(masks), reason)),
    )


def _shaped(derived: Derived, shape: Shape) -> Derived:
    doubt = derived.doubt and derived.doubt._replace(where=derived.doubt.where.reshape(shape))
    accepted = Accepted(*(array.reshape(shape) for array in derived.accepted))
    return derived._replace(accepted=accepted, doubt=doubt)
