"""Vectorized multiprecision cross-products of long columns.

Each column is scaled by a power of two to a magnitude of at most 1, and split into 20-bit limbs; the last limb holds
the remainder. The dot product of two 20-bit limbs over one block fits in a double, so it is exact. Only dot products
with the last limb are rounded, and each additional limb reduces that error by a factor of 2²⁰.

Arrays of limbs are indexed by limb, term and row, so that one NumPy call processes all terms.
"""

from functools import cache, lru_cache
from math import frexp, ldexp

import numpy as np

from lsecal.common.arrays import FloatArray, IndexArray, freeze_array
from lsecal.core.regression.linear.products import CrossProducts, Design

LIMB_BITS = 20
_BLOCK_SIZE = 1 << (53 - 2 * LIMB_BITS)
_LAST_LIMB_BITS = 50  # of 53; the other bits allow for accumulated rounding error in a block
_GUARD_BITS = 8
_MAX_EXPONENT = 1000  # of a scale factor
_MAX_MATVEC_LIMBS = 9  # of all terms; above it, one matrix product is faster than a matrix–vector product per limb
_ONES = freeze_array(np.ones(_BLOCK_SIZE))

_ScaledColumn = tuple[FloatArray, int, int]  # values, unit, centre: abs(values − centre·2^unit) <= 2^unit


def compute_limb_products(design: Design, limb_count: int) -> CrossProducts | None:
    """Return the cross-products of `design`, or None if a scale factor would overflow or underflow a double."""
    weights, degree = design.weights, design.degree
    y, *xs = columns = [_scale_column(values, design.constant) for values in (design.y, *design.xs)]
    units = [0, *[unit * power for _, unit, _ in xs for power in range(1, degree + 1)], y[1]]
    weight_unit = 0 if weights is None else frexp(weights.item(weights.argmax()))[1]
    if max(map(abs, [weight_unit, *units])) > _MAX_EXPONENT:
        return None

    n, term_count = len(design.y), len(units) - 1
    dots = _compute_block_dots(columns, None if weights is None else (weights, weight_unit, 0), term_count, limb_count)
    part_indices, entry_indices = _index_parts(term_count, limb_count)
    bits = LIMB_BITS * (limb_count - 1) + _LAST_LIMB_BITS + _GUARD_BITS
    parts = dots.reshape(-1, dots.shape[-1]).take(part_indices, axis=0).reshape(len(part_indices), -1)
    parts *= ldexp(1.0, bits)  # so that truncation affects only the guard bits
    entries = [sum(map(float.__trunc__, row)) for row in parts.tolist()]
    if weights is None:
        entries[0] = n << bits
    sums = [[entries[index] for index in row] for row in entry_indices]
    centres = [centre for _, _, centre in (*xs, y)]
    return CrossProducts(sums, units, weight_unit - bits, centres, n * degree << _GUARD_BITS)


def _scale_column(values: FloatArray, centred: bool) -> _ScaledColumn:
    """The centre is 0 unless the range of `values` is narrow enough for the subtraction to be exact."""
    low, high = values.item(values.argmin()), values.item(values.argmax())
    max_magnitude = max(high, -low)
    if centred and 0 < high - low < max_magnitude / 8:
        unit = frexp(high - low)[1]
        return values, unit, round(ldexp(low, -unit) / 2 + ldexp(high, -unit) / 2)
    return values, frexp(max_magnitude)[1], 0


def _compute_block_dots(
    columns: list[_ScaledColumn], weights: _ScaledColumn | None, term_count: int, limb_count: int
) -> FloatArray:
    """Return the dot products of limbs, with the block as the last index.

    The rows are the limbs of the weighted terms, then those of the weights. The columns are the limbs of the terms,
    then 1, then 0. The terms are `columns`, followed by the powers of the last column.
    """
    n, size = len(columns[0][0]), limb_count * term_count
    block_size = min(n, _BLOCK_SIZE if size <= 12 else _BLOCK_SIZE // 4)  # fits the limbs in the CPU cache
    starts = range(0, n, block_size)
    dots = np.zeros((size + limb_count, size + 2, len(starts)))
    buffer = np.empty((size if weights is None else 2 * size + limb_count, block_size))
    for block, start in enumerate(starts):
        limbs, ones = buffer[:, : n - start], _ONES[: min(block_size, n - start)]
        left = right = limbs[:size]
        terms = right.reshape(limb_count, term_count, -1)
        _split_into_limbs(columns, start, terms[:, : len(columns)])
        for index in range(len(columns), term_count):
            _multiply_limbs(terms[:, index - 1], terms[:, len(columns) - 1], terms[:, index])
        if weights is not None:
            left, weight_limbs = limbs[size:], limbs[2 * size :]
            _split_into_limbs([weights], start, weight_limbs[:, None])
            _multiply_limbs(terms, weight_limbs, left[:size].reshape(terms.shape))
        dots[: len(left), size, block] = np.matvec(left, ones)
        left = left[:size]
        dots[:size, :size, block] = np.matvec(right, left) if size <= _MAX_MATVEC_LIMBS else left @ right.T
    return dots


def _split_into_limbs(columns: list[_ScaledColumn], start: int, limbs: FloatArray) -> None:
    """Fill `limbs` with the rows of `columns` from index `start`."""
    remainders = limbs[-1]
    for index, (values, unit, centre) in enumerate(columns):
        scaled = np.multiply(values[start : start + limbs.shape[-1]], ldexp(1.0, -unit), remainders[index])
        if centre:
            scaled -= float(centre)
    for limb, rounding_constant in enumerate(_get_rounding_constants(len(limbs))):
        head = np.add(remainders, rounding_constant, limbs[limb])
        head -= rounding_constant
        remainders -= head


@lru_cache(maxsize=64)
def _index_parts(term_count: int, limb_count: int) -> tuple[IndexArray, list[list[int]]]:
    """Return the flat indices in `_compute_block_dots` of each distinct sum's parts, and each matrix entry's sum."""
    size = term_count * limb_count
    positions = [term_count, *range(1, term_count), 0]  # of the terms 1, x and y, in the limb arrays
    rows = [range(position, size, term_count) for position in positions]
    columns, rows[0] = [[size, *[size + 1] * (limb_count - 1)], *rows[1:]], range(size, size + limb_count)
    pairs = {pair: index for index, pair in enumerate((i, j) for i in range(term_count + 1) for j in range(i + 1))}
    parts = np.array([[row * (size + 2) + column for row in rows[i] for column in columns[j]] for i, j in pairs])
    terms = range(term_count + 1)
    return parts, [[pairs[max(i, j), min(i, j)] for j in terms] for i in terms]


@cache
def _get_rounding_constants(limb_count: int) -> list[FloatArray]:
    """Return, for each limb but the last, the constant whose addition and subtraction rounds to its last bit."""
    # NumPy would convert a float on every call.
    return [np.array(ldexp(1.5, 52 - LIMB_BITS * limb)) for limb in range(1, limb_count)]


def _multiply_limbs(a: FloatArray, b: FloatArray, out: FloatArray) -> FloatArray:
    """Accumulate the partial products by significance, and propagate carries. Only the last limb is rounded."""
    last = len(a) - 1
    a_limbs, b_limbs = [a[limb] for limb in range(last + 1)], [b[limb] for limb in range(last + 1)]
    product = [a_limbs[0] * limb for limb in b_limbs]
    b_tail = b_limbs[last]
    for i in range(1, last + 1):
        for j in range(last - i):
            product[i + j] += a_limbs[i] * b_limbs[j]
        b_tail = b_tail + b_limbs[last - i]
        product[last] += a_limbs[i] * b_tail
    current = product[0]
    for limb, rounding_constant in enumerate(_get_rounding_constants(last + 1)):
        next_limb = product[limb + 1]
        head = np.add(current, next_limb, out[limb])
        head += rounding_constant
        head -= rounding_constant
        current -= head
        current = np.add(current, next_limb, out[last])
    return out
