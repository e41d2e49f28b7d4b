"""Writes the constants of the vector maths library: python scripts/make_coefficients.py

Each polynomial interpolates its function at Chebyshev points, which is within a bit or so of the
best, at the lowest degree that meets its tolerance. Needs mpmath.
"""

from pathlib import Path

import mpmath as mp

mp.mp.prec = 200
TARGET = Path(__file__).parents[1] / "kernels/fastdual_kernels/maths/coefficients.py"
DOUBLE, SINGLE = 53, 24
KNEE = 4


def rounded(value, bits):
    with mp.workprec(bits):
        return float(+mp.mpf(value))


def pieces(value, *widths):
    """Floats of these many bits that add up to `value`."""
    parts = []
    for width in widths:
        parts.append(rounded(value - mp.fsum(parts), width))
    return parts


def positive_pieces(value, *widths):
    """The same, with all but the last rounded down, so that their products with 0 agree in sign."""
    parts = []
    for width in widths[:-1]:
        parts.append(float(mp.fsub(value, mp.fsum(parts), prec=width, rounding="d")))
    return [*parts, rounded(value - mp.fsum(parts), widths[-1])]


def fit(function, low, high, units, bits, centred=False):
    """The centre, then coefficients from the lowest. The error allowed is `units(x)` ULP of 1."""
    centre = rounded((mp.mpf(low) + high) / 2, 8) if centred else 0.0
    middle, radius = (mp.mpf(low) + high) / 2, (mp.mpf(high) - low) / 2
    # Off-centre, since several functions are 0/0 at the middle or at an end.
    tests = [middle + radius * mp.cos(mp.pi * (k + mp.mpf(1) / 7) / 150) for k in range(150)]
    truths = [(x, function(x), units(x) * mp.mpf(2) ** (1 - bits)) for x in tests]
    for count in range(2, 45):
        angles = (mp.pi * (k + mp.mpf("0.5000001")) / count for k in range(count))
        points = [middle + radius * mp.cos(angle) for angle in angles]
        matrix = mp.matrix([[((x - centre) / radius) ** j for j in range(count)] for x in points])
        scaled = mp.lu_solve(matrix, mp.matrix([function(x) for x in points]))
        terms = [scaled[j] / radius**j for j in range(count)]
        if all(
            abs(mp.fsum(c * (x - centre) ** j for j, c in enumerate(terms)) - y) <= e
            for x, y, e in truths
        ):
            return [centre, *(rounded(term, bits) for term in terms)]
    raise ArithmeticError("no polynomial is good enough")


def relative(function, low, high, units, bits=DOUBLE, centred=True):
    return fit(function, low, high, lambda x: units * abs(function(x)), bits, centred)


def log_tables(bits):
    """For twentieths from 15 to 30: 1/c, and a short log c that is right to many more bits."""
    grid = mp.mpf(2) ** (-42 if bits == DOUBLE else -16)
    tries = 2**17 if bits == DOUBLE else 2**6
    logs, inverses = [0.0] * 16, [1.0] * 16
    for k in set(range(15, 31)) - {20}:
        centre = mp.mpf(min(max(k, 15.25), 29.75)) / 20
        start = mp.nint(mp.log(centre) / grid) - tries // 2
        exact, factor, best = mp.exp(-start * grid), mp.exp(-grid), mp.inf
        for i in range(tries):
            inverse = rounded(exact, bits)
            if abs(inverse - exact) < best:
                best = abs(inverse - exact)
                logs[k % 16], inverses[k % 16] = float((start + i) * grid), inverse
            exact *= factor
    return logs, inverses


def odd_rest(function):
    """(f(x) - x) / x³, as a function of x²."""
    return lambda z: (function(mp.sqrt(z)) - mp.sqrt(z)) / mp.sqrt(z) ** 3


def erfcx(a, order=0):
    with mp.workprec(400):
        lower, value = -2 / mp.sqrt(mp.pi), mp.exp(a * a) * mp.erfc(a)
        for k in range(order):
            lower, value = 2 * (k + 1) * value, 2 * a * value + lower
        return value


def scaled_tail(order):
    def function(t):
        u = (1 - t) / (2 * KNEE)
        return erfcx(1 / u - KNEE, order) / u ** (order + 1)

    return function


def inverse_ratio(w):
    """erfinv(x) / x, where w = -log(1 - x²)."""
    x = mp.sqrt(-mp.expm1(-w))
    goal = -w - mp.log1p(x)  # log(1 - x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) - goal, mp.sqrt(w) * 0.9) / x


def hankel(order, part):
    def function(z):
        x = 1 / mp.sqrt(z)
        wave = mp.besselj(order, x) + 1j * mp.bessely(order, x)
        slow = wave * mp.sqrt(mp.pi * x / 2) * mp.expj(-(x - (2 * order + 1) * mp.pi / 4))
        return slow.real if part == "p" else slow.imag * x

    return function


def of_either_type(bits):
    """Tolerances bound each fit's share of the error of the whole function."""
    ln2, quarter = mp.log(2), (mp.pi / 4 * 1.004) ** 2
    is_double = bits == DOUBLE

    def within(function, low, high, units):
        return fit(function, low, high, units, bits)

    def rest(function, reach, units=0.12):
        return within(odd_rest(function), 0, reach, lambda z: units / z)

    def expm1_rest(r):
        return (mp.expm1(r) - r) / r**2

    def long_log_rest(r):
        return (mp.log1p(r) - r + r * r / 2) / r**3

    logs, inverses = log_tables(bits)
    rests = [rounded(-mp.log(i) - short, bits) for short, i in zip(logs, inverses, strict=True)]
    third = mp.cbrt(2)
    return {
        "ln2": pieces(ln2, 37 if is_double else 12, bits),
        "half_pi": pieces(mp.pi / 2, bits, bits),
        "half_pi_long": positive_pieces(mp.pi / 2, bits, bits, bits),
        "exp_steps": [rounded(mp.mpf(2) ** (mp.mpf(k) / 16), bits) for k in range(16)],
        "exp": within(expm1_rest, -ln2 / 31.9, ln2 / 31.9, lambda r: 0.15 / r**2),
        "expm1": within(expm1_rest, -ln2 / 1.99, ln2 / 1.99, lambda r: 0.15 / abs(r)),
        "log_steps": logs,
        "log_inverses": inverses,
        "log": within(lambda r: (mp.log1p(r) - r) / r**2, -0.033, 0.033, lambda r: 0.25 / abs(r)),
        "long_log": within(long_log_rest, -0.033, 0.033, lambda r: 2**-13 / r**2),
        **({} if is_double else {"log_rests": rests}),
        "arctanh": rest(mp.atanh, 0.2**2, 0.1),
        "sin": rest(mp.sin, quarter, 0.1 if is_double else 0.2),
        "cos": within(lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, 0, quarter, lambda z: 0.05 / z),
        "sinh": rest(mp.sinh, 1, 0.3),
        "tanh": rest(mp.tanh, 0.55**2, 0.3),
        "arcsin": rest(mp.asin, 0.25),
        "arctan": rest(mp.atan, 0.55**2, 0.2),
        "cbrt": relative(mp.cbrt, 0.75, 1.5, 2 ** (bits / 2 - 3), bits),
        "cube_roots_of_two": [1.0, float(third - 1 / third) / 2, float(third + 1 / third) / 2 - 1],
        "erf": relative(lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z), 0, 0.25, 1, bits, False),
        "erf_far": fit(
            lambda u: erfcx(1 / u - KNEE) / u,
            1 / mp.mpf(6 + KNEE),
            1 / mp.mpf(0.5 + KNEE),
            lambda u: 2 * min(mp.exp((1 / u - KNEE) ** 2), 2 ** (bits - 8)) / u,
            bits,
            centred=True,
        ),
        "erfcx0": relative(scaled_tail(0), -1, 1, 2, bits),
    }


def of_doubles():
    def log_gamma_rest(logarithm):
        x = mp.exp(logarithm)
        return mp.loggamma(x) / ((x - 1) * (x - 2))

    def far_ratio(logarithm):
        return inverse_ratio(mp.exp(logarithm)) / mp.exp(logarithm / 2)

    table = {
        "half_pi_short": positive_pieces(mp.pi / 2, 33, 33, 33, DOUBLE),
        "half_pi_quick": positive_pieces(mp.pi / 2, DOUBLE, 33, DOUBLE),
        "log2_e": pieces(1 / mp.log(2), DOUBLE, DOUBLE),
        "log10_e": pieces(1 / mp.log(10), DOUBLE, DOUBLE),
        "erfcx1": relative(scaled_tail(1), -1, 1, 2),
        "erfcx2": relative(scaled_tail(2), -1, 1, 4),
        "erfinv": relative(inverse_ratio, 0, 6.25, 2),
        "erfinv_far": relative(far_ratio, mp.log(6.25), mp.log(36), 2),
        "erfinv_farthest": relative(far_ratio, mp.log(36), mp.log(745), 2),
        "gammaln": relative(log_gamma_rest, mp.log(0.5), mp.log(8), 1),
        "gammaln_near_zero": relative(lambda x: mp.loggamma(1 + x) / x, 0, 0.5, 1),
        "j0": fit(lambda z: mp.j0(mp.sqrt(z)), 0, 64, lambda z: 0.25, DOUBLE, True),
        "j1": fit(lambda z: mp.j1(mp.sqrt(z)) / mp.sqrt(z), 0, 64, lambda z: 0.05, DOUBLE, True),
    }
    for order in (0, 1):
        for part in "pq":
            table[f"j{order}_{part}"] = fit(hankel(order, part), 0, 1 / 64, lambda z: 1, DOUBLE)
        table[f"i{order}"] = relative(
            lambda u, order=order: mp.besseli(order, 1 / u) * mp.exp(-1 / u) / mp.sqrt(u),
            0,
            1 / 8,
            2,
        )
    return table


def main():
    singles = {f"{name}_single": values for name, values in of_either_type(SINGLE).items()}

    lines = ['"""Written by scripts/make_coefficients.py."""', "", "# fmt: off"]
    lines.append("COEFFICIENTS: dict[str, tuple[float, ...]] = {")
    for name, values in (of_either_type(DOUBLE) | of_doubles() | singles).items():
        rows = (", ".join(map(repr, values[i : i + 3])) for i in range(0, len(values), 3))
        lines += [f'    "{name}": (', *(f"        {row}," for row in rows), "    ),"]
        print(name, len(values))
    TARGET.write_text("\n".join([*lines, "}", ""]), "utf-8")


if __name__ == "__main__":
    main()
