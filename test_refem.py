"""Tests of refem.py, in the order of its parts, and then of data/ and the README.

Expected values come from the statement, closed forms, or `decimal` and `fractions` arithmetic.
"""

import ast
import csv
import doctest
import gc
import io
import math
import os
import pickle
import re
import shlex
import signal
import struct
import subprocess
import sys
from collections import Counter
from decimal import MIN_EMIN, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache, partial
from itertools import combinations, count, product
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from pytest import approx

import refem
from refem import Component, InputError

# REFEM_EXAMPLES=30 pytest gives each property 30 times the examples, from a fresh seed.
MORE = int(os.environ.get("REFEM_EXAMPLES", "1"))
settings.register_profile(
    "ours", derandomize=MORE == 1, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("ours")


def examples(number):
    return settings(max_examples=number * MORE)


ROOT = Path(__file__).parent
DATA = ROOT / "data"
EXAMPLE_TEXT = (DATA / "example.in").read_text()
EXAMPLE = refem.parse_input(EXAMPLE_TEXT)[1]
EXAMPLE_ANSWER = "0.545208\n0.4 -2 0.0707107 -2 0.0707107\n0.6 4.93333 0.309121 4.91667 0.348409\n"
CASES = sorted((DATA / "cases").glob("*.in"))
TRACES = sorted((DATA / "traces").glob("*.in"))
FLOOR = 1e-15


def stem(path):
    return path.stem


def python(*arguments, stdin="", cwd=None):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", cwd=cwd)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Run a command in an empty folder, after writing files: exit code, output, messages."""
    monkeypatch.chdir(tmp_path)

    def run(line, **files):
        for name, content in files.items():
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return (refem.main(shlex.split(line)), *capfd.readouterr())

    return run


def blob(n, x, y, sx, sy=None, seed=0):
    rng = Random(f"{n} {x} {y} {seed}")
    return [(rng.gauss(x, sx), rng.gauss(y, sx if sy is None else sy)) for _ in range(n)]


def as_input(k, points):
    return f"{k} {len(points)}\n" + "".join(f"{x!r} {y!r}\n" for x, y in points)


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def flat(matrix):
    return [value for row in matrix for value in row]


def closed_form(points, n):
    """The component of one group; in exact arithmetic, unless that would be slow."""
    numbers, exact = [len(points) / n], Fraction if len(points) < 1000 else float
    for values in zip(*points):
        mean = float(sum(map(exact, values)) / len(values))
        variance = sum((exact(v) - exact(mean)) ** 2 for v in values) / len(values)
        numbers += [mean, max(math.sqrt(variance), FLOOR)]
    return Component(*numbers)


def rounded(points, step):
    return [(round(x / step) * step, round(y / step) * step) for x, y in points]


def true_loss(groups):
    points = flat(groups)
    return refem.loss_of(points, [closed_form(group, len(points)) for group in groups])


def collapsed(mixture):
    return [c for c in mixture if min(c.sx, c.sy) == FLOOR]


@st.composite
def awkward_points(draw, most=14):
    """Ties, duplicates, large offsets, and tiny and huge scales."""
    coordinate = st.integers(-3, 3) | st.floats(-10, 10)
    points = draw(st.lists(st.tuples(coordinate, coordinate), min_size=1, max_size=most))
    scales = st.sampled_from([1, 0.1, 1e-20, 1e-12, 1e-5, 1e6, 1e90])
    offsets = st.sampled_from([0, 0.1, 1e8, -1e15])
    sx, sy, x0, y0 = draw(scales), draw(scales), draw(offsets), draw(offsets)
    return [(float(x0 + sx * x), float(y0 + sy * y)) for x, y in points]


@st.composite
def awkward_starts(draw):
    """Points, and a start that lies on some of them or at the origin."""
    points = draw(awkward_points())
    sigmas = st.sampled_from([FLOOR, 1e-6, 1.0, 1e3, 1e95])
    means = draw(st.lists(st.sampled_from([*points, (0.0, 0.0)]), min_size=1, max_size=4))
    return points, [Component(1 / len(means), x, draw(sigmas), y, draw(sigmas)) for x, y in means]


# ==== 1. Specification ====


def decimal_em(points, start, steps):
    """EM in 50 digits, straight from the definitions: for each step, L(d) and the parameters."""
    with localcontext() as context:
        context.prec, context.Emin = 50, MIN_EMIN
        two_pi = Decimal("6.2831853071795864769252867665590057683943387987502")
        points = [tuple(map(Decimal, point)) for point in points]
        mixture, trace = [list(map(Decimal, c)) for c in start], []
        for _ in range(steps + 1):
            terms = [
                [
                    w
                    * (-(((x - mx) / sx) ** 2) / 2 - ((y - my) / sy) ** 2 / 2).exp()
                    / (two_pi * sx * sy)
                    for w, mx, sx, my, sy in mixture
                ]
                for x, y in points
            ]
            trace.append([float(v) for v in [-sum(sum(t).ln() for t in terms), *flat(mixture)]])
            for j, c in enumerate(mixture):
                r = [t[j] / sum(t) for t in terms]
                c[0] = max(sum(r) / len(r), Decimal("1e-300"))
                for at, values in zip((1, 3), zip(*points)) if sum(r) / len(r) == c[0] else ():
                    c[at] = sum(a * v for a, v in zip(r, values)) / sum(r)
                    variance = sum(a * (v - c[at]) ** 2 for a, v in zip(r, values)) / sum(r)
                    c[at + 1] = max(variance.sqrt(), Decimal(FLOOR))
        return trace


def numbers_in(text):
    return list(map(float, text.split()))


def numbers_of(answer):
    return [answer.loss, *flat(answer.mixture)]


def test_the_example_scores_as_the_statement_says():
    mixture = refem.parse_answer(EXAMPLE_ANSWER).mixture
    assert refem.loss_of(EXAMPLE, mixture) == approx(0.545208, abs=5e-7)


def test_em_matches_the_fifty_digit_table():
    table = """
        50.6489643162972 0.5 0 3 0 3
        39.4395741158821 0.420430365570608 -1.08198759816121 2.35059999420802
                         -1.08503999020909 2.34324192324462
        6.02552243868007 0.400365218099944 -1.99370894285616 0.219947656971049
                         -1.99373761969841 0.219046174985844"""
    steps = refem.em(EXAMPLE, [(0.5, 0, 3, 0, 3), (0.5, 3, 3, 3, 3)], 2)
    assert flat(numbers_of(a)[:6] for a in steps) == approx(numbers_in(table), rel=1e-13)


@examples(25)
@given(st.integers(0, 10**6), st.integers(1, 3))
def test_em_matches_decimal_em(seed, k):
    points = blob(15, 0, 0, 1, seed=seed) + blob(10, 3, 1, 0.5, 2, seed=seed)
    start = [(1 / k, x, 2, y, 2) for x, y in points[-k:]]
    got = flat(map(numbers_of, refem.em(points, start, 3)))
    assert got == approx(flat(decimal_em(points, start, 3)), rel=1e-10)


@examples(50)
@given(awkward_starts())
def test_weights_sum_to_one(problem):
    for _, mixture in refem.em(*problem, 6):
        assert math.fsum(c.w for c in mixture) == approx(1, abs=1e-12)
        assert min(c.w for c in mixture) > 0


@examples(50)
@given(awkward_starts())
def test_sigmas_respect_the_floor(problem):
    for _, mixture in refem.em(*problem, 6):
        assert min(min(c.sx, c.sy) for c in mixture) >= 1e-15


@examples(200)
@given(awkward_starts())
def test_loss_never_rises(problem):
    losses = [answer.loss for answer in refem.em(*problem, 8)]
    for before, after in zip(losses, losses[1:]):
        assert after <= before + 1e-9 * (len(problem[0]) + abs(before))


@examples(50)
@given(awkward_points())
def test_one_component_is_the_closed_form(points):
    best = closed_form(points, len(points))
    *_, (_, [c]) = refem.em(points, [(1, 0, 1, 0, 1)], 1)
    assert (c.sx, c.sy) == approx((best.sx, best.sy), rel=1e-9, abs=0)
    assert abs(c.mx - best.mx) <= 1e-9 * best.sx + 2e-16 * abs(best.mx)
    assert refem.fit(points, 1).loss == approx(refem.loss_of(points, [best]), abs=3e-6)


@pytest.mark.parametrize("seed", range(5))
def test_em_from_the_guess_solves_the_example(seed):
    *_, (loss, _) = refem.em(EXAMPLE, refem.guess(EXAMPLE, 2, seed))
    assert loss == approx(0.545208, abs=1e-6)


def test_part_1_solves_the_example_alone():
    part = (ROOT / "refem.py").read_text().split("# ==== 2.")[0]
    done = python("-c", "exec(input())", stdin=f"exec({part!r}); print(solve({EXAMPLE_TEXT!r}))")
    assert done.stdout == EXAMPLE_ANSWER + "\n"


@examples(30)
@given(awkward_points(), st.integers(1, 5))
def test_the_guess_is_a_mixture_on_the_points(points, k):
    mixture = refem.guess(points, k)
    assert len(mixture) == k and {(c.mx, c.my) for c in mixture} <= set(points)
    assert math.isfinite(refem.loss_of(points, mixture))


def test_em_goes_on_from_weights_that_sum_to_a_little_over_one():
    points = blob(30, 0, 0, 1) + blob(30, 4, 0, 1)
    _, mx, sx, my, sy = closed_form(points, 60)
    plateau = [(0.500004, mx + dx, sx, my, sy) for dx in (-0.005, 0.005)]
    *_, (loss, _) = refem.em(points, plateau)
    assert loss <= true_loss([points[:30], points[30:]])


def test_em_stops_when_a_step_gains_too_little():
    points = blob(60, 0, 0, 1) + blob(60, 2, 0, 1)
    *_, a, b, c = (a.loss for a in refem.em(points, [(0.5, -1, 1, 0, 1), (0.5, 3, 1, 0, 1)]))
    assert b - c < 1e-12 * 120 <= a - b


@pytest.mark.parametrize(
    "text",
    ["1 2\n0.5 1\n1.38 -2\n", "1\t2\r\n\r\n.5\t+1\r\n1.38e+000 -2", "1\n2 0,5 1 1,38\n-2,0\n\n"],
)
def test_any_spacing_and_spelling_of_numbers(text):
    assert refem.parse_input(text) == (1, [(0.5, 1), (1.38, -2)])


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "line 1: expected K and n"),
        ("0 1\n1 1", "line 1: K must be"),
        ("1001 1\n1 1", "line 1: K must be"),
        ("1\n5000001\n1 1", "line 2: n must be"),
        ("1 2\n1 1\n\n2 x\n", "line 4: 'x' is not a finite number"),
        ("1 1\nnan 1", "line 2: 'nan' is not"),
        ("1 1\n1_0 1", "line 2: '1_0' is not"),
        ("1 1\n1e101 1", "line 2: '1e101' is over 1e\\+100"),
        ("1 3\n1 1\n2 2\n", "line 3: n is 3, but 2 points follow"),
        ("1 1\n1 1\n2 2\n3 3\n", "line 3: n is 1, but 3 points follow"),
    ],
)
def test_bad_input_names_the_line_and_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        refem.parse_input(text)


@pytest.mark.parametrize("rows", [[], [()], [(1,)], [(1, 2), (3,)], [(1, "a")], [(1, math.inf)], 5])
def test_bad_rows_raise_the_one_error_type(rows):
    with pytest.raises(InputError):
        refem.fit(rows, 1)


@pytest.mark.parametrize("rows", [["12", "34"], [b"12", b"34"], [{1: 5, 2: 7}] * 2, {0: [], 1: []}])
def test_names_are_not_taken_for_rows_as_from_a_data_frame(rows):
    for call in refem.pca, refem.scatter, partial(refem.fit, k=1), partial(refem.mmd, EXAMPLE):
        with pytest.raises(InputError, match=r"values\.tolist"):
            call(rows)
    with pytest.raises(InputError, match=r"values\.tolist"):
        refem.least_squares(rows, [1, 2])


@examples(100)
@given(st.text(max_size=30) | st.text('012 \n\n,,;.-e"ax\t', max_size=30))
def test_arbitrary_text_gives_a_result_or_the_one_error_type(text):
    readers = [lambda t: refem.parse_input(t)[1], lambda t: refem.read_table(t).complete()]
    for read in [*readers, lambda t: refem.parse_answer(t).mixture]:
        try:
            rows = read(text)
        except InputError as error:
            assert len(str(error).splitlines()) == 1
        else:
            assert rows and all(math.isfinite(v) for v in flat(rows))


@pytest.mark.parametrize(
    "mixture", [[], [(1, 0, 0, 0, 1)], [(0.5, 0, 1, 0, 1)], [(1, 0, 1)], [(1, math.nan, 1, 0, 1)]]
)
def test_a_bad_mixture_has_no_loss(mixture):
    with pytest.raises(InputError):
        refem.loss_of(EXAMPLE, mixture)


def test_what_follows_the_points_can_be_ignored():
    assert refem.parse_input("1 1\n2 3\n4 end_\x1a", ignore_rest=True) == (1, [(2, 3)])


def test_more_digits_only_where_six_would_change_the_loss():
    assert refem.fit([(0, 0), (1, 2), (1, 1)], 1).mixture == [(1, 0.666667, 0.471405, 1, 0.816497)]
    far = refem.fit([(x + 1e8, y) for x, y in EXAMPLE], 2)
    assert far.mixture[1].mx == approx(1e8 + 29.6 / 6, abs=1e-3)


# ==== 2. Search ====


# The next two tests tie the fast kernel to part 1. They alone know the search from inside.


def prepared(points, mixture=(), rules=refem.NO_RULES):
    data = refem.data_of(refem.distinct(points), rules, lambda: None)
    return data, refem.as_model(mixture, len(points))


@examples(50)
@given(awkward_starts())
def test_fast_loss_agrees_with_the_plain_one(problem):
    data, clusters = prepared(*problem)
    fast = refem.fast_loss(data.finest, clusters, refem.EXACT)
    assert fast == approx(refem.loss_of(*problem), rel=1e-11, abs=1e-9)


@examples(15)
@given(st.integers(0, 10**6), st.sampled_from([0, 1e6]), st.sampled_from([0.01, 0.3, 1, 4]))
def test_fast_step_agrees_with_the_plain_one_when_it_skips(seed, offset, sigma):
    centres = [(offset + 9 * i, 9 * j) for i in range(3) for j in range(3)]
    points = flat(blob(60, x, y, 1, seed=seed) for x, y in centres) + [(offset - 200, 0)] * 2
    start = [Component(1 / 9, x + 1, sigma, y - 1, sigma) for x, y in centres]
    before, after = refem.em(points, start, 1)
    data, clusters = prepared(points, start)
    loss, stepped = refem.fast_step(data.finest, clusters, 1e-16)
    if sigma == 0.3:
        steps = refem.fast_e_step(data.finest, clusters, 1e-16)
        assert min(len(taken) for _, (_, _, taken) in steps) < 9
    assert loss == approx(before.loss, rel=1e-12)
    assert flat(refem.as_components(stepped)) == approx(flat(after.mixture), rel=1e-8, abs=1e-9)


def is_any_held(points, mixture):
    """Whether a sigma is at most half the gap from the value at its mean to the nearest other."""
    for values, pairs in zip(zip(*points), zip(*[(c[1:3], c[3:]) for c in mixture])):
        for mean, sigma in pairs:
            value = min(values, key=lambda v, mean=mean: abs(v - mean))
            if (
                FLOOR
                < sigma
                <= 0.5001 * min((abs(v - value) for v in values if v != value), default=0)
            ):
                return True
    return False


@examples(60)
@given(awkward_points(10), st.integers(1, 5), st.booleans())
def test_the_printed_text_is_a_valid_converged_answer(points, k, collapse):
    text = refem.format_answer(refem.fit(points, k, collapse=collapse))
    loss, mixture = refem.parse_answer(text)
    assert len(mixture) == k and mixture == sorted(mixture, key=lambda c: (c.mx, c.my))
    assert not {"nan", "inf", "-0", "-0.000000"} & set(text.split())
    assert math.fsum(c.w for c in mixture) == approx(1, abs=1e-12)
    assert all(c.w > 0 and min(c.sx, c.sy) >= 1e-15 for c in mixture)
    now, then = refem.em(points, mixture, 1)
    assert loss == approx(now.loss, abs=5.1e-7)
    if collapse or not is_any_held(points, mixture):  # rounding alone may cost 2e-6
        assert now.loss - then.loss < 1e-6 * (len(points) + 2)


@examples(15)
@given(awkward_points(40), st.integers(1, 3), st.randoms())
def test_row_order_does_not_matter(points, k, rng):
    assert refem.fit(points, k) == refem.fit(rng.sample(points, len(points)), k)


@pytest.mark.parametrize("seed", range(8))
def test_each_arm_of_a_cross_gets_a_component(seed):
    points = refem.parse_input((DATA / "cases/cross.in").read_text())[1]
    sigmas = sorted((c.sx, c.sy) for c in refem.fit(points, 2, seed=seed).mixture)
    assert flat(sigmas) == approx([0.01, 7.5**0.5, 7.5**0.5, 0.01], rel=1e-5)


@pytest.mark.parametrize(
    "groups",
    [
        [blob(20_000, 0, 0, 1), blob(30, 0.3, -0.2, 1e-3)],
        [blob(1400, 0, 0, 1), blob(70, 0.8, -0.5, 0.2)],
        [blob(10_000, 0, 0, 1), blob(60, 0, 0.3, 1, 1e-5)],
        [blob(40_000, 0, 0, 1), blob(160, 0, 0.3, 1, 1e-4)],
        [blob(40_000, 0, 0, 1), blob(160, 0.3, 0, 1e-4, 1)],
        [blob(10_000, 0, 0, 1), blob(5, 8, 4, 0.5)],
        [blob(100, 5 * 10.0**e, 5 * 10.0**e, 10.0**e / 2) for e in range(-8, 9, 4)],
        [blob(200, 0, 0, 10.0**e, seed=e) for e in range(-6, 7, 3)],
        [blob(5000, 0, 0, 1), blob(5000, 1.2, 0, 1)],
        [blob(50, y, y, 1, 0) for y in (0, 10, 20)],
        [blob(50, x, 7, 1, 0) for x in (0, 10, 20)],
        [blob(200, 0, 0, 1), [(10, 10)]],
        [blob(40, 8 * (j % 6), 8 * (j // 6), 1) for j in range(30)],
        [blob(150, 5 * j, 0, 1) for j in range(8)],
        [blob(200, 0, 4 * j, 1) for j in range(10)],
        [blob(900, 0, 0, 1), blob(100, 0, 7, 2, 0)],
    ],
    ids=[
        "tight",
        "loose",
        "thin",
        "thin-across-many",
        "thin-up-many",
        "apart",
        "scales",
        "nested",
        "plateau",
        "lines",
        "constant",
        "single",
        "grid",
        "row",
        "long-column",
        "line-apart",
    ],
)
def test_the_loss_is_no_higher_than_that_of_the_true_grouping(groups):
    assert refem.fit(flat(groups), len(groups)).loss <= true_loss(groups) + 1e-5


@pytest.mark.parametrize("seed", range(MORE))
@pytest.mark.parametrize("places", [[(-4, 7)], [(8, 1), (14, 2)]], ids=["one", "two-in-line"])
def test_a_few_points_far_from_a_huge_group_are_found(places, seed):
    groups = [blob(20_000, 0, 0, 1, seed=seed)] + [blob(6, x, y, 0.4, seed=seed) for x, y in places]
    assert refem.fit(flat(groups), len(groups)).loss <= true_loss(groups) + 1e-3


@pytest.mark.parametrize("seed", range(MORE))
@pytest.mark.parametrize(
    "shapes",
    [
        [(2300, 1.6, -2.4, 0.005), (1200, 0.6, 2.5, 0.004), (70, 2.8, -1.9, 0.004)],
        [(2300, 0.4, -2.2, 0.08, 0.001), (1900, -1, 0.9, 0.3)],
        [(660, -2, -1.3, 0.02), (60, 2.3, -0.5, 0.02, 0.03)],
    ],
    ids=["clump-in-the-tail", "thinner-than-cells", "beside-a-denser-one"],
)
def test_groups_that_the_first_cells_blur_are_found(shapes, seed):
    groups = [blob(*shape, seed=seed) for shape in [(25_000, 0, 0, 1), *shapes]]
    assert refem.fit(flat(groups), len(groups)).loss <= true_loss(groups)


def test_a_component_is_not_repeated_where_a_split_keeps_the_rules():
    left = [(0, 0), (2, 0), (3, -3), (0, 1), (-2, 1), (-2, 0)]
    right = [(6, 1), (6, 0), (5, -1), (5, 1), (4, 0), (4, 0)]
    assert refem.fit(left + right, 2).loss <= true_loss([left, right])


@pytest.mark.parametrize("seed", range(MORE))
def test_groups_that_cells_pull_together_are_parted_again(seed):
    points = blob(30_000, 0, 0, 1, seed=seed) + blob(30_000, 1.2, 0, 1, seed=seed)
    left, right = refem.fit(points, 2).mixture
    assert right.mx - left.mx == approx(1.2, abs=0.25)


@pytest.mark.parametrize(
    "inside", [blob(120, 0, 0.25, 1, 0), [(0.25, 0.25)] * 60], ids=["line", "point"]
)
def test_equal_values_inside_a_group_are_found(inside):
    c = min(refem.fit(blob(1500, 0, 0, 1) + inside, 2).mixture)
    assert c.w == approx(len(inside) / (1500 + len(inside)), rel=0.05)
    assert (c.my, c.sy) == approx((0.25, 0), abs=1e-3)


@examples(6)
@given(
    st.integers(0, 10**6),
    st.sampled_from([60, 200, 600]),
    st.sampled_from([0.02, 0.1, 0.5, 1, 1.5]),
    st.integers(2, 6),
)
def test_rounding_a_smooth_sample_collapses_nothing(seed, n, step, k):
    points = rounded(blob(n, 0, 0, 1, seed=seed) + blob(n // 2, 2, 3, 1, 1.5, seed=seed), step)
    mixture = refem.fit(points, k).mixture
    assert min(min(c.sx, c.sy) for c in mixture) >= 0.4999 * step


def test_one_more_component_is_never_worse_on_survey_answers():
    answers = [(min(max(round(x), 1), 5), min(max(round(y), 1), 5)) for x, y in blob(900, 4, 4, 1)]
    fits = [refem.fit(answers, k) for k in range(1, 7)]
    losses = [answer.loss for answer in fits]
    assert losses[2] < losses[0] - 10 and all(b <= a + 1e-3 for a, b in zip(losses, losses[1:]))
    assert not collapsed(flat(answer.mixture for answer in fits))


def test_one_more_component_is_never_worse_on_few_points():
    losses = [refem.fit(blob(30, 0, 0, 1) + blob(30, 5, 0, 1), k).loss for k in range(1, 7)]
    assert all(b <= a + 1e-3 for a, b in zip(losses, losses[1:]))


@pytest.mark.parametrize("ones", [0.5, 0.1])
def test_a_random_column_of_0_and_1_makes_no_cluster(ones):
    rng = Random(ones)
    groups = [[(int(rng.random() < ones), y) for _, y in blob(150, 0, m, 1)] for m in (0, 5)]
    answer = refem.fit(flat(groups), 2)
    assert sorted(c.my for c in answer.mixture) == approx([0, 5], abs=0.3)
    assert not collapsed(answer.mixture) and answer.loss < refem.fit(flat(groups), 1).loss


def test_a_narrow_rounded_group_is_let_go_only_where_it_stands_alone():
    groups = [rounded(blob(200, m, m, 0.35), 1) for m in (0, 20)]
    assert refem.fit(flat(groups), 2).loss == approx(true_loss(groups), abs=1e-5)
    touching = rounded(blob(200, 0, 0, 0.35) + blob(200, 2, 0, 0.35), 1)
    assert [c.sx for c in refem.fit(touching, 2).mixture] == [0.5, 0.5]


def test_a_collapsed_line_lies_exactly_on_its_value():
    line = [(0.0, y) for _, y in blob(700, 0, 0, 1)]
    assert refem.fit(line + blob(700, 30, 0, 2), 2).mixture[0][1:3] == (0, FLOOR)


def test_a_few_points_get_a_narrow_component_only_where_they_stand_apart():
    inside = blob(300, 0, 0, 1) + [(0.5, 0.5), (0.5001, 0.5001), (0.5002, 0.4999)]
    assert min(min(c.sx, c.sy) for c in refem.fit(inside, 2).mixture) > 1e-3
    groups = [blob(80, 0, 0, 1), blob(3, 9, 9, 0.1)]
    assert refem.fit(flat(groups), 2).loss == approx(true_loss(groups), abs=1e-5)


@pytest.mark.parametrize("n", range(48, 53))
def test_the_points_left_over_by_a_scan_make_no_clump(n):
    points = refem.distinct([*blob(n, 0, 0, 1), (4, 0), (4.01, 0.01), (0, 4)])
    data = refem.data_of(points, refem.rules_of(points), lambda: None)
    found = refem.clumps(data, [refem.Cluster(data.n, 0, 0, 1, 1)])
    assert min(c.size for c in found) >= refem.RUN


def test_counts_that_sum_to_one_make_no_slivers():
    groups = [blob(100, 0, 0, 1), blob(100, 3, 0, 0.3)]
    assert 200 * refem.fit(flat(groups), 2, counts=[0.005] * 200).loss < true_loss(groups)


def test_no_component_is_repeated_while_there_are_points_enough():
    answers = [refem.fit(blob(130, 0, 0, 1), k) for k in (10, 13, 40)]
    assert [len({c[1:] for c in mixture}) for _, mixture in answers] == [10, 13, 40]
    assert answers[0].loss > answers[1].loss > answers[2].loss
    assert not collapsed(answers[0].mixture + answers[1].mixture)


@pytest.mark.parametrize("seed", range(2))
def test_a_long_row_of_groups_of_unlike_sizes(seed):
    rng = Random(seed)
    groups = [blob(rng.choice([8, 30, 120]), rng.uniform(0, 4000), 0, 0.6) for _ in range(16)]
    assert refem.fit(flat(groups), 16).loss <= true_loss(groups) + 1e-5


@examples(20)
@given(
    st.integers(0, 10**6),
    st.integers(2, 5),
    st.sampled_from([(0, 1), (1e7, 1), (0, -1), (3, 1e-6), (0, 1e9)]),
    st.booleans(),
)
def test_clear_groups_fit_the_same_when_shifted_scaled_mirrored_or_swapped(seed, k, change, swap):
    points = flat(blob(70, 14 * j, 9 * (j % 2), 1, 1.5, seed=seed) for j in range(k))
    (shift, unit), order = change, -1 if swap else 1
    changed = refem.fit([(shift + unit * x, y)[::order] for x, y in points], k)
    back = [(c.w, *flat([c[1:3], c[3:]][::order])) for c in changed.mixture]
    back = [(w, (mx - shift) / unit, sx / abs(unit), my, sy) for w, mx, sx, my, sy in back]
    plain = refem.fit(points, k)
    assert flat(sorted(back, key=lambda c: c[1])) == approx(flat(plain.mixture), abs=1e-3)
    assert changed.loss == approx(plain.loss + len(points) * math.log(abs(unit)), abs=1e-3)


def test_a_large_fit_is_converged_and_scored_as_printed():
    points = flat(blob(8000, 3 * j, j % 2, 1) for j in range(3))
    answer = refem.fit(points, 3)
    now, then = refem.em(points, answer.mixture, 1)
    assert answer.loss == approx(now.loss, abs=5e-7) and now.loss - then.loss < 1e-6 * len(points)


def test_a_small_input_is_scored_by_part_1_to_the_last_bit():
    answer = refem.fit(blob(20, 0, 0, 1) + blob(20, 3, 0, 1), 2)
    assert answer.loss == refem.loss_of(blob(20, 0, 0, 1) + blob(20, 3, 0, 1), answer.mixture)


SMOOTH = blob(400, 0, 0, 1)  # from K = 3 up it has many minima that are about as good


@lru_cache(None)
def telling():
    """A judge's input on which seed 1 gives another answer than seed 0; and that answer."""
    for points in (rounded(blob(60, 0, 0, 2, seed=seed), 1) for seed in range(30)):
        if abs(refem.fit(points, 6).loss - refem.fit(points, 6, seed=1).loss) > 0.1:
            return as_input(6, points), refem.format_answer(refem.fit(points, 6, seed=1))
    pytest.fail("the seed never matters")


def test_the_seed_decides_the_random_choices():
    k, points = refem.parse_input(telling()[0])
    assert refem.format_answer(refem.fit(points, k, seed=1)) == telling()[1]


def test_counts_at_the_edge_of_underflow_are_as_good_as_none():
    points = blob(40, 0, 0, 1)
    faint = refem.fit(points + blob(40, 1, 1, 1), 3, counts=[1] * 40 + [5e-324] * 40)
    assert faint == refem.fit(points, 3)


def test_whole_counts_give_the_bytes_of_repeated_rows():
    points = rounded(blob(300, 0, 0, 2) + blob(300, 7, 3, 1), 1)
    rows, counts = zip(((99, 99), 0), *Counter(points).items())
    assert refem.fit(rows, 3, counts=counts) == refem.fit(points, 3)
    assert refem.choose_k(rows, 1, 3, counts=counts) == refem.choose_k(points, 1, 3)
    assert refem.fit([(0, 0), (4, 4)], 1, counts=[0.75, 0.25]).mixture[0][:3] == (1, 1, 1.73205)


@pytest.mark.parametrize(
    "counts", [[1], [1, -1], [0, 0], [1e-40, 1e-40], [1, math.nan], [1, "a"], 3]
)
def test_bad_counts_are_refused(counts):
    with pytest.raises(InputError):
        refem.fit([(0, 0), (1, 1)], 1, counts=counts)


def test_collapse_finds_the_line_in_the_example():
    assert refem.fit(EXAMPLE, 2, collapse=True).loss == approx(-25.099838, abs=1e-6)


@pytest.mark.parametrize("seed", range(3 * MORE))
def test_collapse_is_as_low_as_any_two_spikes_or_lines(seed):
    points = [(round(x, 1), round(y, 1)) for x, y in blob(14, 0, 0, 1, seed=seed)]
    groups = {(p,) for p in points}
    groups |= {tuple(q for q in points if q[i] == p[i]) for p in points for i in (0, 1)}
    lowest = refem.fit(points, 3).loss
    for a, b in combinations(groups, 2):
        parts = [a, [p for p in b if p not in a], [p for p in points if p not in a + b]]
        if all(parts):
            lowest = min(lowest, refem.loss_of(points, [closed_form(part, 14) for part in parts]))
    assert refem.fit(points, 3, collapse=True).loss <= lowest + 1e-4


@pytest.fixture
def clock(monkeypatch):
    """A clock that goes by the work done, so that no test is timed: 100,000 densities a second."""
    work = count()
    monkeypatch.setattr(refem, "exp", lambda v: (next(work), math.exp(v))[1])
    monkeypatch.setattr(refem, "perf_counter", lambda: next(work) / 100_000)
    return refem.perf_counter


@pytest.mark.parametrize("collapse", [False, True])
def test_a_time_limit_is_used_and_kept_wherever_it_falls(clock, collapse):
    points, losses = flat(blob(90, 3 * j, j % 2, 1) for j in range(4)), []
    untimed = refem.fit(points, 4, collapse=collapse).loss
    for limit in 1, clock() + 0.2:  # too short, and just enough
        start = clock()
        answer = refem.fit(points, 4, time_limit=limit, collapse=collapse)
        assert 0.9 * limit - 0.07 <= clock() - start <= limit
        assert refem.check(points, 4, refem.format_answer(answer)).code == 0
        losses.append(answer.loss)
    assert losses[-1] <= untimed + 1e-3


def test_time_is_kept_for_scoring_a_large_input(clock):
    refem.fit(flat(blob(3000, 2 * j, 0, 1) for j in range(3)), 3, time_limit=1.5)
    assert 1 < clock() <= 1.5  # scoring takes 0.27


@pytest.mark.parametrize("collapse", [False, True])
def test_no_time_still_gives_a_real_fit(collapse):
    groups = [blob(150, 8 * (j % 5), 8 * (j // 5), 10 ** -(j % 3)) for j in range(20)]
    answer = refem.fit(flat(groups), 20, time_limit=1e-9, collapse=collapse)
    assert len(set(answer.mixture)) == 20 and answer.loss < true_loss(groups) + 0.1 * 3000


def test_a_closed_form_needs_no_time(clock):
    points = [(0, 0), (1, 1), (5, 5)]
    assert refem.fit(points, 3, time_limit=1e-6).loss == approx(true_loss([[p] for p in points]))


def test_a_timed_search_keeps_what_its_later_attempts_find(clock):
    k, points = refem.parse_input(telling()[0])
    seed = max((0, 1), key=lambda seed: refem.fit(points, k, seed=seed).loss)
    timed = refem.fit(points, k, seed=seed, time_limit=4)
    assert timed.loss < refem.fit(points, k, seed=seed).loss - 0.01


def test_a_short_time_limit_takes_the_collapses_first(clock):
    points = [(round(x), y) for x, y in blob(2000, 0, 0, 5)]
    hurried = refem.fit(points, 8, collapse=True, time_limit=2)
    assert len(collapsed(hurried.mixture)) == 7
    assert hurried.loss < refem.fit(points, 8, collapse=True).loss + 0.01 * len(points)


def test_the_library_is_not_charged_for_its_host_and_leaves_the_collector(cli, clock, monkeypatch):
    monkeypatch.setattr(refem, "process_time", lambda: 1e6)
    settings_before = gc.isenabled(), gc.get_threshold()
    assert cli("a --time-limit 0.2", a=EXAMPLE_TEXT)[1] == EXAMPLE_ANSWER
    assert 0.15 < clock() < 0.2 and (gc.isenabled(), gc.get_threshold()) == settings_before


# ==== 3. Checking ====


def test_check_accepts_six_digits_of_a_large_loss():
    points = blob(6000, 5e5, 5e5, 3e4) + blob(6000, 9e5, 1e5, 2e4)
    mixture = [closed_form(points[:6000], 12_000), closed_form(points[6000:], 12_000)]
    numbers = [refem.loss_of(points, mixture), *flat(mixture)]
    assert numbers[0] > 1e5
    assert refem.check(points, 2, " ".join(f"{v:.6g}" for v in numbers)).code == 0


def test_check_reports_collapses_the_gain_and_the_jury():
    text = "-25.099838\n0.2 -2 1e-15 -2.05 0.05\n0.8 3.2 3.01455 3.2 2.98873\n"
    assert "collapsed: 1;" in refem.check(EXAMPLE, 2, text).reason
    start = refem.check(EXAMPLE, 2, "50.649 0.5 0 3 0 3 0.5 3 3 3 3")
    assert start.code == 0 and "gains 11.2" in start.reason
    assert refem.check(EXAMPLE, 2, EXAMPLE_ANSWER, jury=0.5).code == 1
    assert refem.check(EXAMPLE, 3, EXAMPLE_ANSWER + "0 0 1 0 1").code == 0


def test_check_normalises_the_weights():
    heavy = EXAMPLE_ANSWER.replace("0.4 ", "0.4000036 ").replace("0.6 ", "0.6000054 ")
    assert "L(d) is 0.545208;" in refem.check(EXAMPLE, 2, heavy).reason
    assert refem.check(EXAMPLE, 2, EXAMPLE_ANSWER.replace("0.4 ", "0.400011 ")).code == 1


@pytest.mark.parametrize("part, code", [(0.95, 0), (1.05, 1)])
def test_the_claim_and_the_jury_have_the_stated_tolerance(part, code):
    lower = 0.545208 - part * 1e-5 * (0.545208 + 10)
    assert refem.check(EXAMPLE, 2, EXAMPLE_ANSWER, jury=lower).code == code
    assert refem.check(EXAMPLE, 2, EXAMPLE_ANSWER.replace("0.545208", str(lower))).code == code


def test_sample_has_the_moments_of_its_mixture():
    points = refem.sample([(0.25, -50, 1, 0, 2), (0.75, 50, 3, 7, 0.5)], 8000, seed=1)
    assert closed_form([p for p in points if p[0] > 0], 8000) == approx(
        (0.75, 50, 3, 7, 0.5), rel=0.04
    )


@pytest.mark.parametrize("wrong", ["0,4", "\u0660.4", "\xa00.4"])
def test_check_reads_numbers_as_a_judge_would(wrong):
    verdict = refem.check(EXAMPLE, 2, EXAMPLE_ANSWER.replace("0.4", wrong, 1))
    assert verdict.code == 2 and "line 2" in verdict.reason


TEXTBOOK_EM = """
import math
def solve(points, start, steps, f=float, order=list):
    def total(values):
        result = 0.0
        for value in order(values):
            result = f(result + value)
        return result
    mixture, n, trace = [list(c) for c in start], len(points), []
    for step in range(steps + 1):
        losses, shares = [], []
        peaks = [f(math.log(w) - math.log(2 * math.pi * sx * sy)) for w, _, sx, _, sy in mixture]
        for x, y in points:
            logs = [f(peak - f(f((x - mx) / sx) ** 2 + f((y - my) / sy) ** 2) / 2)
                    for peak, (w, mx, sx, my, sy) in zip(peaks, mixture)]
            top = max(logs)
            terms = [f(math.exp(term - top)) for term in logs]
            whole = total(terms)
            losses.append(f(-top - math.log(whole)))
            shares.append([f(term / whole) for term in terms])
        trace.append([total(losses), *(v for c in mixture for v in c)])
        for c, r in zip(mixture, zip(*shares)):
            size = total(r)
            c[0] = max(f(size / n), 1e-300)
            for at, values in zip((1, 3), zip(*points)) if c[0] > 1e-300 else ():
                old, mean = c[at], f(total([a * v for a, v in zip(r, values)]) / size)
                variance = f(total([a * (v - mean) ** 2 for a, v in zip(r, values)]) / size)
                c[at], c[at + 1] = mean, max(f(math.sqrt(variance)), 1e-15)
    return trace
"""
AS_PROGRAM = """
import sys
points = list(zip(*[map(float, open(sys.argv[1]).read().split()[2:])] * 2))
start = zip(*[map(float, open(sys.argv[2]).read().split()[1:])] * 5)
for row in solve(points, start, int(sys.argv[3])):
    print(*row)
"""


def textbook(right="", wrong=""):
    assert right in TEXTBOOK_EM
    names = {}
    exec(TEXTBOOK_EM.replace(right, wrong), names)
    return names["solve"]


def program(source):
    return " ".join(map(shlex.quote, [sys.executable, "-S", "-c", source]))


def to_single(value, form=struct.Struct("f")):  # noqa: B008
    return form.unpack(form.pack(max(min(value, 3e38), -3e38)))[0]


def case_names():
    with pytest.raises(InputError, match="no case") as caught:
        refem.verify(refem.em, skip=["?"])
    return str(caught.value).split("degenerate, ")[1].split(", ")


def only(*names):
    """What to skip, so that just these cases run."""
    return set(case_names()) - set(names)


SMALL_CASES = [v for v in case_names() if v[:2] not in ("n-", "k-")] + ["n-1", "n-2", "n-9", "k-9"]


def report_of(solver, *problem, **options):
    with pytest.raises(refem.DisagreementError) as caught:
        refem.verify(solver, *problem, **options)
    return str(caught.value), caught.value.case


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("seed, order", [(0, list), (1, sorted)])
def test_textbook_em_passes_in_any_order_and_precision(single, seed, order):
    solver = partial(textbook(), f=to_single if single else float, order=order)
    largest = float(
        refem.verify(solver, single=single, seed=seed, skip=only(*SMALL_CASES)).split()[-1]
    )
    assert (1e-8 < largest < 0.1) if single else (0 < largest < 1e-6)


def test_a_solver_may_give_only_its_last_step_and_no_loss_and_never_gets_0_steps():
    def last_only(points, start, steps):
        assert steps > 0
        return list(refem.em(points, start, steps))[-1].mixture

    assert "2 cases agree" in refem.verify(last_only, skip=only("ordinary", "empty"))
    assert "your input" in refem.verify(refem.em, EXAMPLE, 2)


def test_the_cases_span_the_sizes_that_fast_code_gets_wrong():
    sizes = []

    def recording(points, start, steps):
        sizes.append((len(points), len(start)))
        raise ValueError

    report_of(recording, skip=only("n-1", "n-4097", "n-131075", "k-100"))
    assert [n for n, _ in sizes[1:4]] == [1, 4097, 131_075] and sizes[0][1] == 100


@pytest.mark.parametrize("seed", range(MORE))
def test_only_the_degenerate_cases_reach_the_floor_or_empty_a_component(seed):
    def strict(points, start, steps):
        trace = list(refem.em(points, start, steps))
        assert not collapsed(trace[-1].mixture) and min(trace[-1].mixture).w > 1e-30
        return trace

    report, _ = report_of(strict, skip=only(*SMALL_CASES), seed=seed)
    assert re.findall(r"^  (\S+) ", report, re.M) == ["floor-x", "floor-y", "empty", "n-1"]
    assert "15 cases" in refem.verify(strict, skip={"degenerate", *only(*SMALL_CASES)}, seed=seed)


VARIANCE = "total([a * (v - mean) ** 2 for a, v in zip(r, values)]) / size"
RAW_MOMENTS = "abs(total([a * v * v for a, v in zip(r, values)]) / size - mean**2)"
BUGS = {  # the right text, the wrong one, and a case that shows it
    "no pi": ("2 * math.pi", "2", "ordinary"),
    "no half": ("** 2) / 2)", "** 2))", "ordinary"),
    "sx for sy": ("(y - my) / sy", "(y - my) / sx", "ordinary"),
    "no weights": ("math.log(w) -", "-", "ordinary"),
    "old mean": ("(v - mean) ** 2", "(v - old) ** 2", "ordinary"),
    "n - 1": (VARIANCE, VARIANCE + " * n / (n - 1)", "ordinary"),
    "raw moments": (VARIANCE, RAW_MOMENTS, "offset"),
    "epsilon": ("math.sqrt(variance)", "math.sqrt(variance + 1e-18)", "small"),
    "no floor": ("max(f(math.sqrt(variance)), 1e-15)", "math.sqrt(variance) or 1e-150", "floor-x"),
    "variance floor": ("math.sqrt(variance)", "math.sqrt(max(variance, 1e-15))", "floor-y"),
    "capped sigma": ("math.sqrt(variance)", "min(math.sqrt(variance), 1e9)", "large"),
    "no log space": ("top = max(logs)", "top = 0", "far-start"),
    "pruning": ("f(math.exp(term - top))", "math.exp(term - top) * (term > top - 12)", "faint"),
    "rough exp": ("math.exp(term - top)", "math.exp(round(term - top, 7))", "ordinary"),
    "float inputs": ("(x - mx) / sx", "(float('%.7g' % x) - mx) / sx", "ordinary"),
    "lost sign": ("c[at], c[at + 1] = mean,", "c[at], c[at + 1] = abs(mean),", "negative"),
    "weight floor": ("max(f(size / n), 1e-300)", "max(size / n, 1e-20)", "empty"),
    "distinct only": ("    mixture, n,", "    points = list(set(points)); mixture, n,", "ties"),
    "simd tail": ("size = total(r)", "size = total(r[: n // 8 * 8 or n])", "n-15"),
    "full block": ("size = total(r)", "size = total(r[: n - (n % 64 == 0)])", "n-64"),
    "fixed array": ("top = max(logs)", "logs[8:] = [-1e9] * len(logs[8:]); top = max(logs)", "k-9"),
    "stale sums": ("size = total(r)", "size = total(r) + step * c[0]", "ordinary"),
    "stale loss": ("total(losses)", "total(losses) if step < 2 else trace[-1][0]", "ordinary"),
}


@pytest.mark.parametrize("name", BUGS)
def test_each_planted_bug_is_caught_shrunk_and_replayed_with_its_clue(name):
    right, wrong, shown_by = BUGS[name]
    report, (_, _, points, start) = report_of(textbook(right, wrong), skip=only(shown_by))
    clue = re.search(r"\): (?:step \d: )?([^;(]*)", report.splitlines()[1])[1]
    assert len(points) <= (64 if shown_by[1] == "-" else 12) and clue in report.splitlines()[-1]
    assert clue in report_of(textbook(right, wrong), points, start)[0]
    assert "agrees" in refem.verify(textbook(), points, start)


def test_every_failure_is_listed_with_what_is_wrong_and_by_how_much():
    names = "ordinary", "n-7", "n-8", "n-9", "n-15", "n-16", "n-17"
    report, case = report_of(textbook(*BUGS["old mean"][:2]), skip=only(*names))
    assert report.count("step 1: sigmas wrong, weights and means right") == 3
    assert report.startswith("7 of 7") and "\n  n-7 to n-17 (" in report
    assert not collapsed(list(refem.em(case.points, case.start, 3))[-1].mixture)
    assert (
        "\n  n-9 to n-15, n-17 ("
        in report_of(textbook(*BUGS["simd tail"][:2]), skip=only(*names[1:]))[0]
    )
    report, _ = report_of(partial(textbook(), f=to_single), skip=only("ordinary"))
    assert 1e-9 < float(re.search(r"relative error (\S+)", report)[1]) < 1e-6


def test_a_disagreement_can_be_pickled():
    with pytest.raises(AssertionError) as caught:
        refem.verify(lambda points, start, steps: start, EXAMPLE, 2)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.case) == (str(caught.value), caught.value.case)


@pytest.mark.parametrize("weight", [0, 1e-31])
def test_an_empty_component_may_be_anywhere(weight):
    def moving(points, start, steps):
        mixture = list(refem.em(points, start, steps))[-1].mixture
        return [c if c.w > 1e-300 else (weight, 9999, 1, 9999, 1) for c in mixture]

    assert "agree" in refem.verify(moving, skip=only("empty"))


def test_the_waivers_pass_raw_moments_and_still_catch_real_bugs():
    waivers = {"tolerance": 1e-6, "skip": {"degenerate", "offset", *only(*SMALL_CASES)}}
    assert "14 cases agree" in refem.verify(textbook(VARIANCE, RAW_MOMENTS), **waivers)
    for name in "old mean", "n - 1", "simd tail":
        report_of(textbook(*BUGS[name][:2]), tolerance=1e-6, skip=only("n-9"))


@pytest.mark.parametrize("seed", range(8))
def test_a_solver_that_stops_early_is_caught_on_every_seed(seed):
    def hasty(points, start, steps):
        trace = list(refem.em(points, start, steps))
        done = (b for a, b in zip(trace, trace[1:]) if abs(a.loss - b.loss) < 1e-6 * abs(b.loss))
        return next(done, trace[-1])

    assert "early-stop (" in report_of(hasty, tolerance=1e-6, skip=only("early-stop"), seed=seed)[0]


def test_a_lost_update_is_caught_in_single_precision():
    def racing(points, start, steps):
        return refem.em(points[:-1] if len(points) > 1024 else points, start, steps)

    with pytest.raises(refem.DisagreementError, match="n = 1025, K = 1"):
        refem.verify(racing, blob(4, 0, 0, 1) * 258 + [(50, 50)], 1, single=True)


# ==== 4. Clustering ====


def test_memberships_clusters_and_densities_of_new_points():
    mixture, points = [(0.5, -1, 1, 0, 1), (0.5, 1, 1, 0, 1)], [(1, 0), (-500, 0)]
    odds = math.exp(2)
    assert flat(refem.memberships(points, mixture)) == approx(
        [1 / (1 + odds), odds / (1 + odds), 1, 0]
    )
    assert refem.clusters(iter(points), mixture) == [1, 0]
    assert refem.log_densities(points, mixture)[0] == approx(math.log((1 + 1 / odds) / 4 / math.pi))


@pytest.mark.parametrize(
    "groups",
    [
        [blob(400, 0, 0, 1)],
        [blob(40, 7 * j, j * j, 1) for j in range(3)],
        [blob(40, 8 * (j % 4), 8 * (j // 4), 1) for j in range(14)],
        [[(round(x), round(y)) for x, y in blob(300, 0, 0, 1)]],
        [blob(20, 0, 0, 1) + [(2.5, 2.5), (2.501, 2.502)]],
        [[(1, 1)] * 30, [(2, 2)] * 30],
        [rounded(blob(200, m, m, 0.7), 1) for m in (10, 20)],
        [[(i % 2, y) for i, (_, y) in enumerate(blob(100, 0, m, 1))] for m in (0, 8)],
        [blob(1100, 6 * j, 0, 1) for j in range(3)],
    ],
    ids=["one", "three", "fourteen", "rounded", "sliver", "spikes", "grid", "binary", "large"],
)
def test_bic_finds_the_number_of_groups(groups):
    assert refem.choose_k(flat(groups))[0] == len(groups)


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_of_a_range_is_as_good_as_the_one_that_was_scored(seed):
    points = blob(500, 0, 0, 1, seed=seed) + blob(40, 0.8, -0.5, 0.15, seed=seed)
    (loss, mixture), scores = refem.fit_range(points, 1, 3)
    assert len(mixture) == 2 and 2 * loss + 9 * math.log(540) <= min(scores.values()) + 1e-5


def test_bic_is_its_definition():
    scores = refem.choose_k(EXAMPLE)[1]
    assert scores[2] == approx(2 * 0.545208 + 9 * math.log(10), abs=1e-5)


def test_bic_of_a_large_input_is_the_textbook_one():
    groups = [blob(3000, 0, 0, 1), blob(3000, 20, 0, 1)]
    k, scores = refem.choose_k(flat(groups), 2, 4)
    assert (k, list(scores)) == (2, [2, 3, 4])
    assert scores[2] == approx(2 * true_loss(groups) + 9 * math.log(6000), abs=1e-3)


ROWS = [[1.5, 20], [-2, 1234.5], [3.25, 4]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,20\n-2,1234.5\n3.25,4",
        "\ufeffx,y\r\n1.5,20\r\n\r\n-2,1234.5\r\n3.25,4\r\n",
        "x;y\n1,5;20\n-2;1234,5\n3,25;4\n",
        "sep=;\nx;y;\n1,5;20;\n\u22122;1.234,5;\n3,25;4;\n",
        "x;y\n1,5;20\n-2;1\xa0234,5\n3,25;4\n",
        "site\tx\ty\nSite 1\t1,5\t20\nSite 2\t-2\t1234,5\nSite 3\t3,25\t4\n",
        "x y\n1,5 20\n-2 1234,5\n3,25 4\n",
        "n x y\na,b;c 1,5 20,0\na,b;c -2,0 1234,5\na,b;c 3,25 4,0\n",
        "# x y\n  1.5    20\n -2  1234.5\n 3.25     4\n",
        'x,y\n"1.5","20"\n"-2","1,234.5"\n"3.25","4"\n',
        'x,y\n"1,5",20\n-2,"1234,5"\n"3,25",4\n',
        '"x\n(m)","y\n(s)"\n1.5,20\n-2,1234.5\n3.25,4\n',
        "x , y\n1.5 , 20\n-2 , 1234.5\n3.25 , 4\n",
        "Survey of 2024,\n,\nx,y\n1.5,20\n-2,1234.5\n3.25,4\n",
        "Survey, 2024\nx,y\n1.5,20\n-2,1234.5\n3.25,4\n",
        "My survey of 2024\n1.5 20\n-2 1234.5\n3.25 4\n",
        '"","x","y"\n"1",1.5,20\n"2",-2,1234.5\n"3",3.25,4\n',
        '"x" "y"\n"1" 1.5 20\n"2" -2 1234.5\n"3" 3.25 4\n',
        ",0,1\n0,1.5,20.0\n1,-2.0,1234.5\n2,3.25,4.0\n",
        "\t0\t1\n0\t1.5\t20\n1\t-2\t1234.5\n2\t3.25\t4\n",
        'x,y\r1.5,20\r#9,"9\r-2,1234.5\r3.25,4\r# end\r',
        "x,y,when\n1.5,20,Jan 5 2020\n-2,1234.5,Feb 6 2021\n3.25,4,May 1 2022\n",
        "x,y,note\n1.5,20,a\u2028b\n-2,1234.5,\x0c\n3.25,4,total\n",
        "rating,x,y\npoor,1.5,20\ngood,-2,1234.5\naverage,3.25,4\n",
        "kind,x,y\ntotal,1.5,20\npartial,-2,1234.5\ntotal,3.25,4\n",
        'x,y,note\n1.5,20,"a\n#b\n\n"\n-2,1234.5,c\n3.25,4,d\n',
        'rownames,x,note,y\n1,1.5,"a; b,\nc",20\n2,-2,,1234.5\n3,3.25,d,4\n',
        "day,x,y\n01.02.2020,1.5,20\n02.02.2020,-2,1234.5\n03.02.2020,3.25,4\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert refem.read_table(text).rows == ROWS


def test_missing_cells_keep_their_rows_and_columns_are_chosen():
    text = "id,Mass,Len\n1,NA,2\n2,3,4\n,,\n4,5,\nx,6,7\nTotal,14,13\n"
    table = refem.read_table(text, ["len", "2"])
    assert table == (["Len", "Mass"], [None, [4, 3], None, None, [7, 6], None])


@pytest.mark.parametrize(
    "text, options, names, rows",
    [
        ("# by a, b\n#\nx,y\n1,2\n", {}, "x y", [[1, 2]]),
        ("# notes\n# x,y\n1.5,2\n# end\n", {}, "x y", [[1.5, 2]]),
        ("t,x,y\nUTC,m,s\na,1,2\n", {}, "x y", [None, [1, 2]]),
        ("Means\nx,y\n1,..\n2,***\n3,4\n", {}, "x y", [None, None, [3, 4]]),
        ("c,x,y\na,1,2\nTotal,1,2\n,,\nFrom: 1/2/20,,\n", {}, "x y", [[1, 2], None, None, None]),
        ("x,y\n1,2\nSource: a survey\n", {}, "x y", [[1, 2], None]),
        ("x,y\n" + "..,1\n" * 300 + "2,3\n", {}, "x y", [None] * 300 + [[2, 3]]),
        (
            "x y\n1 -99.990\n2 n.d.\n3 4\n",
            {"missing": [-99.99, "n.d."]},
            "x y",
            [None, None, [3, 4]],
        ),
        ("n,2019,2020\na,28,21\n", {"header": 1}, "2019 2020", [[28, 21]]),
        ("0,1\n1.5,2\n", {"header": 0}, "1 2", [[0, 1], [1.5, 2]]),
        ("a,b\nc,1,2\n", {"header": 0, "columns": ["2-3"]}, "2 3", [[1, 2]]),
        ("x\ty\n1,234\t2\n", {"decimal": "."}, "x y", [[1234, 2]]),
        ("x\ty\n1,234\t2\n", {"decimal": ","}, "x y", [[1.234, 2]]),
        ("x\ty\n1,234\t0,500\n", {}, "x y", [[1.234, 0.5]]),
        ("NA,NA\n2,20\n", {}, "1 2", [None, [2, 20]]),
        ("x,y\n#N/A,1\n2,:\n3,4\n", {}, "x y", [None, None, [3, 4]]),
        (
            "d,s,f\nm,1e-3,1\n1,35,0.5\n2,36,0\n",
            {"columns": [2, 3]},
            "s f",
            [None, [35, 0.5], [36, 0]],
        ),
        ("i,n,x\n1,a,1\n,Total,5\nOn,,\n,Mean,2\n", {"columns": "x"}, "x", [[1], None, None, None]),
        ("n,x,y\na,1,2\nb,2,2\nc,3,5\nSumme,6,9\n", {}, "x y", [[1, 2], [2, 2], [3, 5], None]),
        ("x|y\n1|2\n", {"separator": "|"}, "x y", [[1, 2]]),
        ("mass,m\n1,2\n", {"columns": "mass"}, "mass", [[1]]),
        ("12 ,345\n67 ,890\n", {}, "1 2", [[12, 345], [67, 890]]),
        ("x,y\n#VALUE!,1\n2,3\n", {}, "x y", [None, [2, 3]]),
        (
            "GAIN\t4\nMODE\tfast\nN\t2\nDATA\n1.5\t2\n3\t4\n5\t6\n7\t8\n",
            {"columns": [2]},
            "2",
            [[2], [4], [6], [8]],
        ),
        ("Id: 7\0\0\nx;y\n[m];[s]\n1;2\n<<end>>\n", {}, "x y", [None, [1, 2], None]),
        ("x,y,\n1,2,\n3,4,\n\nRate   600\n<last> , 3\n", {}, "x y", [[1, 2], [3, 4], None, None]),
        (
            "x y z\n1 2* 3\n4 5 6 rough guess\n7 8 9\n",
            {"columns": [1, 3]},
            "x z",
            [[1, 3], [4, 6], [7, 9]],
        ),
        ("n,2019 [t],2020 [t]\na,1,2\nb,3,4\n", {"columns": [2]}, "2019_[t]", [[1], [3]]),
        ('"open\n9,9\nx,y\n1,2\n3,4\n5,6o\n', {"lines": (4, 5)}, "x y", [[1, 2], [3, 4]]),
        ("x,y\n1,2\nTotal,3\n", {"lines": (2, None), "columns": [2]}, "y", [[2], [3]]),
    ],
)
def test_every_row_is_used_or_left_out_in_its_place(text, options, names, rows):
    assert refem.read_table(text, **options) == ([v.replace("_", " ") for v in names.split()], rows)


@st.composite
def written_tables(draw):
    """Rows, with None for a missing cell; and their text in one of the accepted styles."""
    cell = st.integers(-(10**7), 10**7).map(lambda cents: cents / 100) | st.none()
    width, separator = draw(st.integers(2, 4)), draw(st.sampled_from(",;\t "))
    rows = draw(st.lists(st.lists(cell, min_size=width, max_size=width), max_size=8))
    rows.insert(draw(st.integers(0, len(rows))), [0.25] * width)
    form, comma = draw(st.sampled_from([".2f", ",.2f", ".9e"])), draw(st.booleans())
    marks = {ord("."): ",", ord(","): "."} if comma else {}
    missing = draw(st.sampled_from(["NA", "..", "#N/A"] + [""] * (separator != " ")))
    cells = [[missing if v is None else format(v, form).translate(marks) for v in r] for r in rows]
    if draw(st.booleans()):
        label = draw(st.sampled_from(["a", "New York", 'say "a"', "a,b;c", "two\nlines"]))
        cells = [[label.replace("\n", "\n" * (separator != " ")), *row] for row in cells]
    header = [f"c{chr(97 + j)}" for j in range(len(cells[0]))]
    text, end = io.StringIO(), draw(st.sampled_from(["\n", "\r\n"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    text.write(draw(st.sampled_from(["", "\ufeff", f"# 1, 2{end}", f"Survey{end}{end}"])))
    writer.writerow(header)
    for row in cells:
        text.write(draw(st.sampled_from(["", "", end, f"#{separator}7{end}"])))
        writer.writerow(row)
    return rows, text.getvalue()


@examples(150)
@given(written_tables())
def test_any_table_in_any_style_reads_back_row_for_row(written):
    rows, text = written
    assert refem.read_table(text).rows == [None if None in row else row for row in rows]


@pytest.mark.parametrize(
    "text, columns, message",
    [
        ("x,y\n1,2\n3,4o\n5,6\n", "", "line 3: '4o' is not"),
        ("1x,2\n3,4\n5,6\n", "", "line 1: this may be a header"),
        ("x,y\n1,2\n3,inf\n", "", "line 3: 'inf' is not"),
        ("x,y,z\n1,2,5%\n3,4,6%\n", "", "line 2: '5%' is not"),
        ("x,y,z\n1,2,(5)\n3,4,6-\n", "", r"line 2: '\(5\)' is not"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "", "line 1 has 2 names, but line 2 has 4"),
        ("d,x,y\n1980-01,1,2,3\n", "x y", "line 1 has 3 names, .*--header"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "", "line 3: expected 2 cells, not 3"),
        ("x,y\n1,NA\nbad,bad\n2,NA\n3,4\n", "", "line 3: 'bad' is not"),
        ("x,y\n1,2\nTotal,2\n3,4\n", "", "line 3: 'Total' is not"),
        ("1,2\n1.5,2.5\n", "", "line 1: this may be a header.*--header"),
        ("c,2019,2020,Change\na,1,2,1\nb,2,3,1\n", "2 3", "line 1: this may be a header"),
        ("s,400.5,401\na,0.1,0.2\nb,0.2,0.3\nc,0.3,0.8\n", "", "line 1: this may be a header"),
        (",0.25,0.75\na,1.5,2.5\n", "", "line 1: this may be a header"),
        ("0,1\n10,2\n", "", "line 1: this may be a header"),
        ("n,2019,2020\na,28,21\n", "", "line 1: this may be a header"),
        ("x\ty\n1,234\t12,500\n", "", "line 2: is this .*--decimal"),
        ("x;y\n1.234;2\n", "", "line 2: is this .*--decimal"),
        ("x,y\n1,2\n", "x 1", "chosen twice"),
        ("x y\n1 2\n3\n4 5\n", "", "line 3: expected 2 cells, not 1"),
        ('x,y\n1,"1,234"\n2,987\n', "", "line 2: is this .*--decimal"),
        ('x,y,z\n1,2,a\n3,4,"b\n5,6,c\n', "", "line 3: a quote is left open"),
        ('n,x,y\na,1,2\n",3,4\n",5,6\nb,7,8\n', "", "line 3: a quote is left open"),
        ('n,x,y\n"a,1,2\nb,3,4\nc",5,6\n', "", "line 2: a quote is left open"),
        ("x,y\n1 m,2 s\n2 m,3 s\n3 m,4 s\n4,5\n5,6\n6,7\n", "", "line 2: '1 m' is not.*--lines"),
        ("x,y\n\u20131,\u20132\n4,5\n", "", "line 2: '.1' is not"),
        ("x,y\n1,2\n", "z", "no column 'z'"),
        ("x,X\n1,2\n", "x", "several columns"),
        ("x,y\n1,\n,2\n", "", "no row has a number in each"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(text, columns, message):
    with pytest.raises(InputError, match=message):
        refem.read_table(text, columns.split())


def elements(svg, tag):
    return list(ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}" + tag))


def test_the_plot_is_to_scale_and_keeps_text_as_text():
    svg = refem.plot([(0, 0), (10, 10)], [(1, 4, 2, 5, FLOOR)], ["<b>&\x01", "y"])
    labels = [(e.text, float(e.get("x"))) for e in elements(svg, "text")]
    pixel = dict(reversed(labels))
    inner, outer = elements(svg, "ellipse")
    assert set(re.findall(r'(?:stroke|fill)="([^#][^"]*)"', svg)) == {"none"}
    assert "1" in pixel and "<b>&" in pixel and svg.count("h6m") == 2
    assert float(inner.get("cx")) == pixel["4"] and float(inner.get("ry")) >= 2
    assert float(outer.get("rx")) == approx(pixel["8"] - pixel["4"], abs=0.2)


def test_the_plot_is_upright_and_each_cluster_has_its_colour():
    mixture = [(0.5, 0, 1, 0, 1), (0.5, 10, 1, 20, 1)]
    svg = refem.plot([(0, 0), (10, 20), (1, 0)], mixture)
    low, _, high, _ = elements(svg, "ellipse")
    assert float(high.get("cx")) > float(low.get("cx")) and low.get("stroke") != high.get("stroke")
    assert float(high.get("cy")) < float(low.get("cy"))  # in SVG, y runs down the page
    marks = {e.get("stroke"): e.get("d") for e in elements(svg, "path") if "h6m" in e.get("d")}
    assert [d.count("M") for d in marks.values()] == [2, 1]
    assert f"M{high.get('cx')} {high.get('cy')}m" in list(marks.values())[1]


def test_a_large_plot_is_small_and_says_that_it_is_a_sample():
    svg = refem.plot(blob(30_000, 0, 0, 1), [(1, 0, 1, 0, 1)])
    assert len(svg) < 400_000 and "a sample of 10,000 of the 30,000 points" in svg


@examples(40)
@given(awkward_points())
def test_any_points_can_be_plotted(points):
    svg = refem.plot(points, [closed_form(part, 2 * len(part)) for part in (points, points[:1])])
    assert len(elements(svg, "ellipse")) == 4 and len(elements(svg, "text")) >= 6
    assert all(120 <= float(e.get("cx")) <= 780 for e in elements(svg, "ellipse"))


# ==== 5. Companions ====


def transpose(a):
    return list(zip(*a))


def times(a, *others):
    for b in others:
        a = [[sum(x * y for x, y in zip(row, column)) for column in zip(*b)] for row in a]
    return a


def trace(a):
    return sum(row[i] for i, row in enumerate(a))


def centring(n):
    return [[(i == j) - Fraction(1, n) for j in range(n)] for i in range(n)]


def rbf_matrix(rows, gamma):
    squares = [[sum((a - b) ** 2 for a, b in zip(u, v)) for v in rows] for u in rows]
    return [[math.exp(-gamma * square) for square in row] for row in squares]


def matrices(width, low=1, high=6):
    row = st.lists(st.integers(-9, 9), min_size=width, max_size=width)
    return st.lists(row, min_size=low, max_size=high)


@examples(50)
@given(matrices(3), st.sampled_from([0, 10**9]))
def test_scatter_is_x_h_x_transposed(rows, offset):
    rows = [[v + offset for v in row] for row in rows]
    want = times(transpose(rows), centring(len(rows)), rows)
    assert flat(refem.scatter(rows)) == approx([float(v) for v in flat(want)], abs=1e-9)


@examples(50)
@given(matrices(3), matrices(3), matrices(2, 3, 3))
def test_mmd_is_the_trace_with_m(source, target, a):
    ns, nt, rows = len(source), len(target), source + target
    m = [[1 / ns**2] * ns + [-1 / (ns * nt)] * nt] * ns
    m += [[-1 / (ns * nt)] * ns + [1 / nt**2] * nt] * nt
    linear = trace(times(transpose(a), transpose(rows), m, rows, a))
    assert refem.mmd(source, target, a) == approx(linear, abs=1e-8)
    assert refem.kernel_mmd(source, target, 0.02) == approx(trace(times(rbf_matrix(rows, 0.02), m)))


@examples(50)
@given(matrices(3), matrices(2, 3, 3), matrices(1, 2, 2))
def test_the_exchange(x, q, c):
    big_c = [[(i == j) * weight for j in range(3) for (weight,) in c] for i in range(3)]
    assert refem.exchange(x, flat(c)) == times(x, big_c)
    assert times(refem.exchange(x, flat(c)), transpose([flat(q)])) == times(x, q, c)


def test_pca_of_the_two_by_two_example():
    a, b = 1.5, 0.75**0.5  # the covariance of these rows is [[2, 1], [1, 2]]
    rows = [(a, a), (-a, -a), (b, -b), (-b, b)]
    assert refem.pca(rows, raw=True).eigenvalues == approx([3, 1])
    model = refem.pca(rows, 0.75, raw=True)
    assert model.shares == approx([0.75]) and flat(model.axes) == approx([0.5**0.5] * 2)
    assert flat(model.project([(1, 1), (1, -1)])) == approx([2**0.5, 0])
    assert model.errors([(1, 1), (1, -1)]) == approx([0, 2])


@st.composite
def awkward_tables(draw):
    """One-hot, binary, low-rank, lattice or plain; wide or tall; constant columns; any units."""
    rng = Random(draw(st.integers(0, 10**6)))
    n, p = rng.choice([2, 3, 6, 9, 14]), rng.choice([1, 2, 3, 5, 12])

    def drawn(n, p, low, high):
        return [[rng.randint(low, high) for _ in range(p)] for _ in range(n)]

    rank = rng.randint(1, 2)
    rows = rng.choice(
        [
            [[int(j == hot) for j in range(p)] for (hot,) in drawn(n, 1, 0, p - 1)],
            drawn(n, p, 0, 1),
            times(drawn(n, rank, -3, 3), drawn(rank, p, -3, 3)),
            list(product(range(2), repeat=min(p, 3))) * rank,
            drawn(n, p, -99, 99),
        ]
    )
    units = [rng.choice(rng.choice([[1], [0, 1], [1, 2**-40, 2**30, 2**300]])) for _ in rows[0]]
    offset = rng.choice([0, 0, 10**9])
    rows = [
        [float((v + offset) * unit + 5 * (not unit)) for v, unit in zip(r, units)] for r in rows
    ]
    assume(any(row != rows[0] for row in rows))
    return rows


def covariance_of(rows, raw):
    """Exactly; or else the correlation, in which a constant column has zeros."""
    columns = [
        [v - sum(c) / len(c) for v in c] for c in (list(map(Fraction, c)) for c in zip(*rows))
    ]
    exact = [[v / (len(rows) - 1) for v in row] for row in times(columns, transpose(columns))]
    sigmas = [math.sqrt(row[i]) or 1 for i, row in enumerate(exact)]
    return exact if raw else [[v / s / t for v, t in zip(r, sigmas)] for r, s in zip(exact, sigmas)]


def assert_eigenpairs(matrix, values, vectors, lengths):
    """A v = lambda v, with the v at right angles; and all of them, since they sum to the trace."""
    whole, size = float(trace(matrix)), range(len(values))
    matrix = [[float(v) / whole for v in row] for row in matrix]
    stretched = [[value / whole * a for a in v] for value, v in zip(values, vectors)]
    assert flat(times(vectors, matrix)) == approx(flat(stretched), abs=1e-9)
    right_angles = [lengths[i] * (i == j) for i in size for j in size]
    assert flat(times(vectors, transpose(vectors))) == approx(right_angles, abs=1e-9)
    assert values == sorted(values, reverse=True) and min(values) >= 0
    assert sum(values) == approx(whole, rel=1e-11, abs=0)


@examples(120)
@given(awkward_tables(), st.booleans(), st.integers(1, 3))
def test_pca_is_an_eigendecomposition(rows, raw, keep):
    model = refem.pca(rows, raw=raw)
    assert_eigenpairs(covariance_of(rows, raw), model[0], model.axes, [1] * len(model.axes))
    assert sum(model.shares) == approx(1) and all(max(a) > -min(a) - 1e-9 for a in model.axes)
    few = refem.pca(rows, min(keep, len(model.axes)), raw=raw)
    assert few.shares == approx(model.shares[:keep], abs=1e-12)
    back = model.reconstruct(model.project(rows))
    assert flat(back) == approx(flat(rows), rel=0, abs=1e-11 * max(1, *map(abs, flat(rows))))


@examples(50)
@given(awkward_tables(), st.sampled_from([0.01, 0.5, 100]), st.integers(1, 3))
def test_kernel_pca_is_an_eigendecomposition(rows, gamma, keep):
    n, variances = len(rows), [r[i] for i, r in enumerate(covariance_of(rows, raw=True))]
    scaled = [[(v - a) / math.sqrt(s or 1) for v, a, s in zip(r, rows[0], variances)] for r in rows]
    h = [list(map(float, row)) for row in centring(n)]
    model = refem.kernel_pca(rows, gamma, n)
    values, scores = model.eigenvalues, transpose(model.project(rows))
    assert_eigenpairs(times(h, rbf_matrix(scaled, gamma), h), values, scores, values)
    assert refem.kernel_pca(rows, gamma, min(keep, n)).shares == approx(
        model.shares[:keep], abs=1e-9
    )


@examples(40)
@given(matrices(3, 5), st.lists(st.integers(-100, 100), min_size=3, max_size=3))
def test_raw_eigenvalues_multiply_to_the_determinant_whatever_the_units(rows, powers):
    rows = [[v * 2.0**power for v, power in zip(row, powers)] for row in rows]
    (a, b, c), (_, d, e), (_, _, f) = covariance_of(rows, raw=True)
    determinant = a * d * f + 2 * b * c * e - a * e * e - d * c * c - f * b * b
    assume(1000 * determinant > a * d * f)
    x, y, z = refem.pca(rows, raw=True).eigenvalues
    assert x * y * z == approx(float(determinant), rel=1e-5, abs=0)


def test_pca_of_a_wide_table_takes_about_a_step_for_each_row():
    rng, lines = Random(0), []
    rows = [[rng.gauss(0, 1) for _ in range(1000)] for _ in range(12)]
    model = refem.pca(rows, progress=lines.append)
    assert sum(model.eigenvalues) == approx(1000) and model.eigenvalues[-1] == 0
    assert 12 <= len(lines) < 30


def test_a_share_may_need_many_components():
    one_hot = [[int(i == j) for j in range(41)] for i in range(41)]  # 40 equal eigenvalues
    assert refem.pca(one_hot, 0.5).shares == approx([1 / 40] * 20)


def test_standardised_pca_ignores_units_and_constant_columns():
    rows = [(x * 1e-30, 0.1, y * 1e30) for x, y in [(1, 1), (2, 3), (3, 2)]]  # correlation 0.5
    model = refem.pca(rows)
    assert model.eigenvalues == approx([1.5, 0.5, 0]) and model.axes[0][1] == approx(0)
    assert flat(model.reconstruct(model.project(rows))) == approx(flat(rows), rel=1e-9, abs=0)
    assert refem.pca([[1e100], [1e100], [-1e100]], raw=True).eigenvalues == approx([4e200 / 3])


@pytest.mark.parametrize("gamma", [1e-17, 1e-200])
def test_a_tiny_gamma_gives_the_shares_of_plain_pca(gamma):
    rows = [(1, 1), (2, 3), (3, 2)]
    assert refem.kernel_pca(rows, gamma).shares == approx([0.75, 0.25])
    assert refem.kernel_mmd([(0, 0)], [(3, 4)], gamma) == approx(50 * gamma, rel=1e-12, abs=0)


def test_kernel_pca_of_a_ring_has_double_eigenvalues():
    n, angles = 60, [2 * math.pi * i / 60 for i in range(60)]
    rows = [(math.cos(t), math.sin(t)) for t in angles]
    first = rbf_matrix(rows, 0.5)[0]  # the matrix is circulant, so its spectrum is this row's DFT
    want = [sum(k * math.cos(f * t) for k, t in zip(first, angles)) for f in (1, 1, 2, 2)]
    model = refem.kernel_pca(rows * 2, 0.5, 4, raw=True)
    assert model.eigenvalues == approx([2 * value for value in want], rel=1e-10)
    assert model.shares[0] == approx(want[0] / (n - sum(first)))
    ((a, b, _, _),) = model.project([(math.cos(0.05), math.sin(0.05))])
    assert a * a + b * b == approx(2 * want[0] / n)


def test_kernel_pca_scores_diagonalise_h_k_h():
    rows = blob(40, 0, 0, 1)
    model, h = (
        refem.kernel_pca(rows, 0.3, 0.9, raw=True),
        [list(map(float, r)) for r in centring(40)],
    )
    scores = transpose(model.project(rows))
    stretched = [[value * s for s in row] for value, row in zip(model.eigenvalues, scores)]
    assert flat(times(scores, h, rbf_matrix(rows, 0.3), h)) == approx(flat(stretched), abs=1e-9)
    assert sum(model.shares[:-1]) < 0.9 <= sum(model.shares)


@examples(50)
@given(matrices(5, 1, 7), matrices(5, 1, 1))
def test_least_squares_leaves_a_residual_at_right_angles(columns, y):
    (fitted,) = times([refem.least_squares(columns, y[0])], columns)
    residual = [[a - b] for a, b in zip(y[0], fitted)]
    assert flat(times(columns, residual)) == approx([0] * len(columns), abs=1e-7)


def test_polynomials_are_exact_where_floats_are_ill_conditioned():
    far = refem.fit_polynomial([(1.6e9 + i, i * i) for i in range(10)], 2)
    assert far == ([2.56e18, -3.2e9, 1], 0)
    # The 11th difference is at right angles to every polynomial of degree 10.
    signs = [
        (-1) ** i * math.factorial(11) // math.factorial(i) // math.factorial(11 - i)
        for i in range(12)
    ]
    points = [(x, sum(x**p for p in range(11)) + noise) for x, noise in enumerate(signs)]
    assert refem.fit_polynomial(points, 10) == ([1] * 11, approx(math.sqrt(705_432)))


def exact_fit(columns, y):
    """The normal equations, solved in fractions."""
    columns = [list(map(Fraction, column)) for column in [*columns, y]]
    rows = times(columns[:-1], transpose(columns))
    for i, top in enumerate(rows):
        top[:] = [a / top[i] for a in top]
        for row in (row for row in rows if row is not top):
            row[:] = [a - row[i] * b for a, b in zip(row, top)]
    return [row[-1] for row in rows]


YEARS = [(1990 + i, round(50 + 10 * math.sin(i / 5) + i % 3 / 4, 2)) for i in range(34)]
MANY_ORDERS = [(10.0 ** (7 - 9 * i), i % 4) for i in range(9)]
SENTINEL = [(i, i * i % 7) for i in range(12)] + [(1e37, 1)]


@pytest.mark.parametrize("points, degree", [(YEARS, 7), (MANY_ORDERS, 3), (SENTINEL, 8)])
def test_a_polynomials_value_is_right_where_its_coefficients_cancel(points, degree):
    xs, ys = zip(*points)
    exact = exact_fit([[Fraction(x) ** p for x in xs] for p in range(degree + 1)], ys)
    polynomial = refem.fit_polynomial(points, degree)
    assert polynomial.coefficients == [float(c) for c in exact]
    want = [float(sum(c * Fraction(x) ** p for p, c in enumerate(exact))) for x in xs]
    for same in polynomial, pickle.loads(pickle.dumps(polynomial._replace(residual_sd=0))):
        assert [same.at(x) for x in xs] == approx(want, rel=1e-14, abs=1e-14)


def test_least_squares_on_bumps_whose_tails_span_many_orders():
    columns = [[math.exp(-((i - 3 * j) ** 2)) for i in range(20)] for j in range(6)]
    y = [math.sin(i) for i in range(20)]
    assert refem.least_squares(columns, y) == [float(c) for c in exact_fit(columns, y)]


def test_a_high_degree_passes_through_every_point_and_predicts_worse():
    rng = Random(1)
    points = [(x, x * x + rng.gauss(0, 1)) for x in range(-4, 5)]
    low, high = refem.fit_polynomial(points, 2), refem.fit_polynomial(points, 8)
    assert [high.at(x) for x, _ in points] == approx([y for _, y in points])
    between = [x + 0.5 for x in range(-4, 4)]
    miss_low, miss_high = (sum((p.at(x) - x * x) ** 2 for x in between) for p in (low, high))
    assert miss_high > 3 * miss_low
    assert refem.choose_degree(points)[0] == 2


def test_left_out_error_is_its_definition():
    _, errors = refem.choose_degree(
        [(0, 0), (1, 0), (2, 3)]
    )  # left out, the misses are 1.5, 1.5, 3
    assert errors[0] == approx((2**0.5, 4.5**0.5))


@pytest.mark.parametrize(
    "call",
    [
        lambda: refem.pca([range(1001), range(1, 1002)]),
        lambda: refem.pca(EXAMPLE, 3),
        lambda: refem.pca([(1, 2)] * 3),
        lambda: refem.kernel_pca([[i] for i in range(2001)], 1),
        lambda: refem.kernel_pca([[i] for i in range(501)], 1, 101),
        lambda: refem.kernel_pca(EXAMPLE, 0),
        lambda: refem.kernel_pca([[i] for i in range(501)], 1e9, 0.2002),
        lambda: refem.read_table("x,y\n" + "1,2\n" * 5_000_001),
        lambda: refem.kernel_mmd([[0]] * 10_000, [[1]], 1),
        lambda: refem.mmd([[1, 2]], [[1]]),
        lambda: refem.least_squares([[1]] * 51, [1]),
        lambda: refem.fit_polynomial([(i, i) for i in range(30)], 21),
        lambda: refem.fit_polynomial([(0, 0), (1e-200, 1), (2e-200, 0)], 2),
    ],
)
def test_limits_are_refused(call):
    with pytest.raises(InputError):
        call()


# ==== 6. Command line ====


def test_the_example_byte_for_byte():
    done = python(ROOT / "refem.py", stdin=EXAMPLE_TEXT)
    assert (done.returncode, done.stdout, done.stderr) == (0, EXAMPLE_ANSWER, "")


def test_help_and_version():
    assert python(ROOT / "refem.py", "--version").stdout == f"refem {refem.__version__}\n"
    assert all(name in python(ROOT / "refem.py", "--help").stdout for name in ["submission", "mmd"])


GUESS = [(0.5, 0, 3, 0, 3), (0.5, 3, 3, 3, 3)]
FILES = {
    "a": EXAMPLE_TEXT,
    "c": as_input(5, SMOOTH),
    "n": "x,y,n\n0,0,3\n4,4,1\n",
    "s": "0 " + " ".join(map(str, flat(GUESS))),
    "single.py": TEXTBOOK_EM.replace("f=float", "f=lambda v: float('%.8g' % v)") + AS_PROGRAM,
    "slow.py": "import time; time.sleep(0.2)\n" + TEXTBOOK_EM + AS_PROGRAM,
}
SOLVER = shlex.quote(shlex.quote(sys.executable) + " -S {}.py").format


def fitted(*problem, **options):
    return refem.format_answer(refem.fit(*problem, **options))


OPTIONS = [  # a command, an option, and what it must then print, which otherwise it does not
    ("fit t", "--seed 1", lambda: telling()[1]),
    ("fit c", "--time-limit 1e-9", lambda: fitted(SMOOTH, 5, time_limit=1e-9)),
    ("fit a", "--collapse", lambda: "-25.099838"),
    ("fit a", "-k 1", lambda: fitted(EXAMPLE, 1)),
    ("fit n -k 1 --columns x,y", "--counts n", lambda: "1 1 1.73205 1 1.73205"),
    ("submission", "--seed 731", lambda: "731"),
    ("submission", "--time-limit 0.731", lambda: "0.731"),
    ("submission", "--collapse", lambda: "COLLAPSE = True"),
    ("em a --steps 0", "--seed 3", lambda: f"\n0.5 {refem.guess(EXAMPLE, 2, 3)[0].mx:g} "),
    ("em a s", "--steps 1", lambda: "39.43957411588"),
    ("em a s", "--trace", lambda: "39.43957411588"),
    (f"verify {SOLVER('single')} a s", "--single", lambda: "pass"),
    (f"verify {SOLVER('single')} a s", "--tolerance 1e-5", lambda: "pass"),
    (
        f"verify {SOLVER('single')} --single --skip {','.join(only('n-2', 'n-3'))}",
        "--skip " + ",".join(only("n-2")),
        lambda: "1 cases",
    ),
    (f"verify {SOLVER('slow')} a", "--timeout 0.05", lambda: "no answer within"),
    (f"verify {SOLVER('single')} a --single", "--seed 1", lambda: seeded_verdict(1)),
    ("sample s -n 1", "--seed 1", lambda: repr(refem.sample(GUESS, 1, seed=1)[0][0])),
    ("pca a", "--raw", lambda: repr(refem.pca(EXAMPLE, raw=True).eigenvalues[0])),
    ("pca a --gamma 1", "--raw", lambda: repr(refem.kernel_pca(EXAMPLE, 1, raw=True)[0][0])),
    ("pca a", "--gamma 2", lambda: repr(refem.kernel_pca(EXAMPLE, 2).eigenvalues[0])),
    ("pca a --gamma 1", "--keep 3", lambda: "\n3,"),
    ("poly a", "--degree 4", lambda: repr(refem.fit_polynomial(EXAMPLE, 4).residual_sd)),
    ("mmd a c", "--gamma 2", lambda: repr(refem.kernel_mmd(EXAMPLE, SMOOTH, 2))),
]
TABLE_OPTIONS = {  # a value, and a table that with it holds the points of `TWO`
    "--columns": ("c,a", "a,b,c\n2,0,1\n8,0,3\n"),
    "--lines": ("2-3", "7,7\n1,2\n3,8\n9,9\n"),
    "--header": ("1", "5,6\n1,2\n3,8\n"),
    "--separator": ("/", "1/2\n3/8\n"),
    "--decimal": (",", "x\ty\n1,000\t2\n3\t8\n"),
    "--missing": ("9", "x,y\n1,2\n9,9\n3,8\n"),
}
TWO = "x,y\n1,2\n3,8\n"


def seeded_verdict(seed):
    solver = partial(textbook(), f=lambda v: float(f"{v:.8g}"))
    return refem.verify(solver, EXAMPLE, 2, single=True, seed=seed)


@pytest.mark.parametrize("line, option, wanted", OPTIONS, ids=[a[:3] + b for a, b, _ in OPTIONS])
def test_every_option_reaches_its_function(cli, line, option, wanted):
    text = wanted()
    assert text in cli(f"{line} {option}", t=telling()[0], **FILES)[1]
    assert text not in cli(line)[1]


@pytest.mark.parametrize("option", TABLE_OPTIONS)
@pytest.mark.parametrize("line", ["fit t -k 1", "em t s", "poly t", "mmd t t", "check t b"])
def test_every_option_for_tables_reaches_the_reader(cli, line, option):
    value, table = TABLE_OPTIONS[option]
    right = cli(line, t=TWO, s=FILES["s"], b="7.872979 1 2 1 5 3")[:2]
    assert cli(f"{line} {option} {value}", t=table)[:2] == right and right[0] == 0


@pytest.mark.parametrize(
    "command",
    ["fit", "submission", "predict", "em", "check", "verify", "sample", "pca", "poly", "mmd"],
)
def test_each_commands_help_describes_everything_and_has_an_example(cli, capfd, command):
    with pytest.raises(SystemExit):
        cli(f"{command} --help")
    text = capfd.readouterr().out
    assert not re.search(r"^  [A-Z]+$", text, re.MULTILINE)
    code, _, err = cli(text.split("example:")[1].replace("refem", "", 1))
    assert code == 0 or re.search("No such file|cannot find|not found", err)
    tested = {row[1].split()[0] for row in OPTIONS if row[0].split()[0] == command}
    files = {"-h", "-o", "--memberships", "--plot", "--scores", "--save"}  # have tests of their own
    assert set(re.findall(r"\[(-[-\w]+)", text)) - files - set(TABLE_OPTIONS) <= tested


@pytest.mark.parametrize("options", ["", "--seed 3 --collapse", "--time-limit 0.2"])
def test_the_submission_stands_alone_and_prints_the_same(cli, options):
    assert cli(f"submission {options} -o main.py") == (0, "", "")
    text = Path("main.py").read_text()
    assert text.isascii() and len(text.replace("\n", "\r\n")) < 48_000
    ours = python(ROOT / "refem.py", *options.split(), stdin=EXAMPLE_TEXT).stdout
    assert python("-I", "-S", "main.py", stdin=EXAMPLE_TEXT + "7 end\n").stdout == ours != ""
    refused = python("-I", "-S", "main.py", stdin="1 1\n1 x\n")
    assert (refused.returncode, refused.stdout) == (2, "") and "line 2" in refused.stderr


def test_the_submission_is_parts_1_and_2_as_written_with_its_options_at_the_top(cli):
    source = (ROOT / "refem.py").read_text().split("# ==== 3.")[0]
    tree, text = ast.parse(source), cli("submission --seed 4")[1]
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)) and ast.get_docstring(
            node
        ):
            node.body = node.body[1:] or [ast.Pass()]
    assert list(map(ast.dump, ast.parse(text).body[4:-1])) == list(map(ast.dump, tree.body[1:]))
    top, code = text.split("if __name__")[0].split("import gc")
    assert "\nSEED = 4\n" in top and "#" not in code and "\n\n" not in code
    assert all(line in source or line == "    pass" for line in code.splitlines())


def test_the_submission_uses_its_seed_and_keeps_its_time_limit(cli, clock, monkeypatch, capfd):
    def run(options):
        text = cli(f"submission {options}")[1]
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(telling()[0].encode())))
            patch.setattr("time.perf_counter", lambda: [clock() for _ in range(100)][-1])
            patch.setattr("time.process_time", lambda: 0.5)
            exec(text, {"__name__": "__main__"})
        gc.enable()
        return capfd.readouterr().out

    assert run("--seed 1") == telling()[1]
    start = clock()
    run("--time-limit 2")
    assert 1.3 < clock() - start < 1.5  # the start-up has taken 0.5


@pytest.mark.parametrize(
    "line, content, message",
    [
        ("a", "2 3\n1 1\n2 2\n", "a: line 3: n is 3, but 2 points follow.*--columns 1,2"),
        ("a", "1 1\n1 2\n".encode("utf-16"), "a: line 1: this is not UTF-8"),
        ("a", b"x,y\n1,2\n3,4\xe9\n", "a: line 3: '4.*' is not a plain number"),
        ("a --plot x.png", EXAMPLE_TEXT, "should end in .svg"),
        ("a --memberships -", EXAMPLE_TEXT, "- is not one"),
        ("a -k 2.5", EXAMPLE_TEXT, "whole number from 1 to 1000"),
        ("a -k 5-2", EXAMPLE_TEXT, "whole number from 5 to 1000"),
        ("poly a --degree -1", EXAMPLE_TEXT, "from 0 to 20 "),
        ("pca absent --keep 1.5", "", "keep"),
        ("pca absent --gamma 0", "", "gamma"),
        ("chek a a", "", "no such file, and the commands are .* check"),
        ("a --counts n", "x,y,n\n1,2,3\n4,5,-1\n", "line 3: a count cannot be negative"),
        ("a --missing=-99,9", "x,y\n1,2\n", "one mark or two"),
        ("verify ./absent", "", "cannot start ./absent"),
        ("a --plot out", "a,b,c\n1,2,3\n", r"\['a', 'b', 'c'\]; use --columns"),
        ("a --plot out -k 0", EXAMPLE_TEXT, "K, .* must be"),
        ("a --time-limit 0", EXAMPLE_TEXT, "time limit"),
        ("a --plot ./a", EXAMPLE_TEXT, "this is the input"),
        ("a --plot out --memberships OUT", EXAMPLE_TEXT, "must differ"),
        ("a --memberships out --plot no/b", EXAMPLE_TEXT, "cannot be written"),
        ("pca a --scores a", EXAMPLE_TEXT, "this is the input"),
        ("a --seed x", EXAMPLE_TEXT, "--seed"),
        ("absent", "", "absent"),
    ],
)
def test_bad_input_gets_one_line_and_touches_nothing(cli, line, content, message):
    code, out, err = cli(line, a=content)
    assert (code, out, err.count("\n")) == (2, "", 1) and re.search(message, err)
    assert os.listdir() == ["a"] and Path("a").stat().st_size == len(content)


def test_a_table_of_whole_numbers_is_read_with_columns(cli):
    assert cli("a --columns 1,2 -k 1", a="2 3\n4 7\n")[1].endswith("\n1 3 1 5 2\n")
    assert cli("a --columns y,x", a="1 2\n2 3\n4 7\n")[1].endswith("\n1 5 2 3 1\n")
    assert cli("mmd t a --columns b,c", t="a,b,c\n0,2,3\n0,4,7\n")[1] == "mmd2 0\n"
    assert cli("mmd a b --columns 1", b="1 1\n4 99\n")[1] == "mmd2 1\n"
    assert cli("t -k 1", t="\t0\t1\n0\t2\t3\n1\t4\t7\n")[1].endswith("\n1 3 1 5 2\n")
    assert cli("a --header 0 -k 1", a="\ufeff2 1\n4 5\n")[1].endswith("\n1 3 1 3 2\n")


def test_two_whole_numbers_start_a_judges_input_only_if_the_count_fits_or_spaces_part_them(cli):
    assert cli("a", a="# a test\n" + EXAMPLE_TEXT) == (0, EXAMPLE_ANSWER, "")
    assert "a judge's input: K = 2" in cli("poly a")[2]
    assert cli("t -k 1", t="2\t3\n4\t7\n")[1].endswith("\n1 3 1 5 2\n")
    assert cli("a", a="9" * 5000 + " 1\n1 2\n")[0] == 2


def test_every_line_that_is_not_used_is_named(cli):
    table = "Title\n# note\nx,y\nm,s\n1,2\nNA,3\n#4,4\n5,7\n\nEnd\n"
    said = (
        "2 rows used, 3 left out; left out: lines 4, 6, 10; header: line 3; not rows: lines 1-2, 7"
    )
    assert said in cli("t -k 1", t=table)[2]


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/stdout")
def test_an_output_that_is_our_own_log_is_added_to_it(tmp_path):
    (tmp_path / "log").write_text("before\n")
    with open(tmp_path / "log", "a") as log:
        command = [ROOT / "refem.py", DATA / "example.in", "--memberships", "/dev/stdout"]
        subprocess.run([sys.executable, *command], stdout=log, check=True)
    text = (tmp_path / "log").read_text()
    assert text.startswith("before\nx,y,cluster") and text.endswith(EXAMPLE_ANSWER)


@pytest.mark.parametrize("cell", ["-A1", "+A1", "a;=A1", "a\t@A1", 'a;"=A1', "a\n =A1"])
def test_no_part_of_a_cell_is_left_a_formula(cli, cell):
    quoted = cell.replace('"', '""')
    out = cli("predict t b", t=f'n,x,y\n"{quoted}",1,2\n', b=EXAMPLE_ANSWER)[1]
    written = list(csv.reader(io.StringIO(out)))[1][5]
    assert written.replace("'", "") == cell
    assert not any(part.lstrip(' "')[0] in "=+-@" for part in re.split("[;\t\n]", written))


def test_running_out_of_memory_gets_one_line(cli, monkeypatch):
    monkeypatch.setattr(refem, "fit", lambda *_, **__: bytearray(2**62))
    assert cli("a", a=EXAMPLE_TEXT) == (2, "", "refem: out of memory\n")


def test_a_column_name_may_hold_a_comma(cli):
    line = """t -k 1 --columns '"Mass, g",a'"""
    assert cli(line, t='a,"Mass, g",c\n2,3,0\n4,7,0\n')[1].endswith("\n1 5 2 3 1\n")


def test_memberships_follow_the_input_row_for_row(cli):
    table = as_csv([("p", "q"), EXAMPLE[0], ("NA", 1), *EXAMPLE[1:]])
    code, out, err = cli("fit t --memberships m.csv --plot f.svg", t=table)
    assert (code, out) == (0, EXAMPLE_ANSWER) and "10 rows used, 1 left out" in err
    lines = Path("m.csv").read_text().splitlines()
    assert lines[:3] == ["x,y,cluster,p1,p2,p,q", "5,5.5,2,0,1,5.0,5.5", ",,,,,NA,1"]
    assert lines[11:] == ["-1.9,-2,1,1,0,-1.9,-2.0"]
    assert len(elements(Path("f.svg").read_text(), "ellipse")) == 4
    assert cli("predict t saved", saved=out)[1] == Path("m.csv").read_text()


def test_memberships_carry_names_as_text_and_can_be_read_again(cli):
    table = b'name;x;y;cluster\n=1+1;-1,5;2;a\n"caf\xe9, b\nc";3;4;@b\n'
    assert cli("t -k 1 --memberships m.csv", t=table)[0] == 0
    assert Path("m.csv").read_bytes() == (
        b"x,y,cluster,p1,name,x_input,y_input,cluster_input\n"
        b'-1.5,2,1,1,\'=1+1,"-1,5",2,a\n3,4,1,1,"caf\xe9, b\nc",3,4,\'@b\n'
    )
    assert cli("m.csv -k 1 --columns x,y")[1] == cli("t -k 1")[1]


def test_a_column_of_counts_stands_for_repeated_rows(cli):
    counted = cli("t --counts N", t="x,n,y\n1,3,2\n4,0,4\n5,2,7\n")[1]
    assert counted == cli("r", r="x,y\n1,2\n5,7\n1,2\n1,2\n5,7\n")[1] != ""


def test_a_range_of_k_lists_its_candidates_and_says_if_bic_was_still_falling(cli, clock):
    text = as_input(1, flat(blob(60, 9 * j, j % 2 * 9, 1) for j in range(4)))
    _, out, err = cli("a -k 2-6", a=text)
    assert out.count("\n") == 5 and re.findall(r"K (\d) BIC", err) == list("23456")
    assert re.search(r"K 4 BIC [\d.]+ \(chosen\)", err) and "falling" not in err
    assert "still falling at K = 3, where the range ended" in cli("a -k 1-3")[2]
    assert "time" in cli("a -k auto --time-limit 0.1")[2]


@pytest.mark.parametrize("fault, code", [(KeyboardInterrupt(), 130), (OSError(28, "Full"), 2)])
def test_an_interrupted_write_leaves_the_old_files(cli, monkeypatch, fault, code):
    def cut_short(*_):
        yield "<svg"
        raise fault

    monkeypatch.setattr(refem, "plot_of", cut_short)
    files = {"a": EXAMPLE_TEXT, "m.csv": "old", "p.svg": "old"}
    result = cli("a --memberships m.csv --plot p.svg", **files)
    assert result == (code, "", "refem: p.svg: Full\n" * (code == 2))
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_a_replaced_file_keeps_its_link_and_its_mode(cli):
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    cli("a --memberships link", a=EXAMPLE_TEXT)
    assert Path("link").is_symlink() and Path("real").read_text().startswith("x,y,")
    assert Path("real").stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_a_broken_standard_error_changes_nothing(redirection):
    line = ["sh", "-c", f'"$0" "$1" {redirection}', sys.executable, ROOT / "refem.py"]
    for text, result in (as_csv([("x", "y"), *EXAMPLE]), (0, EXAMPLE_ANSWER)), ("x", (2, "")):
        done = subprocess.run(line, input=text, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == result


def test_verify_saves_a_failure_and_says_how_to_replay_it(cli):
    Path("wrong.py").write_text(TEXTBOOK_EM.replace("2 * math.pi", "2") + AS_PROGRAM)
    code, out, _ = cli(f"verify {SOLVER('wrong')} --save bugs --skip {','.join(only('ordinary'))}")
    assert code == 1 and "n = 2, K = 1\nstep 0: L(d) wrong" in out
    assert sorted(os.listdir("bugs")) == ["ordinary.in", "ordinary.start"]
    line = f'"{sys.executable}" "{ROOT / "refem.py"}" ' + out.split("replay: refem ")[1].strip()
    replayed = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert replayed.returncode == 1 and "step 0: L(d) wrong" in replayed.stdout
    right = shlex.quote(program(TEXTBOOK_EM + AS_PROGRAM))
    assert cli(f"verify {right} bugs/ordinary.in bugs/ordinary.start")[0] == 0
    assert "largest relative error" in cli(f"verify --seed 1 {right} --single a", a=EXAMPLE_TEXT)[1]


@pytest.mark.parametrize("detached", [False, True])
def test_a_child_left_running_does_not_hold_verify_up(cli, detached):
    wait = "import os, time\nwhile not os.path.exists('end'): time.sleep(0.05)"
    spawn = f"import subprocess, sys; child = [sys.executable, '-c', {wait!r}]\n"
    spawn += f"subprocess.Popen(child, start_new_session={detached})"
    try:
        assert (
            cli(
                f"verify {shlex.quote(program(spawn + TEXTBOOK_EM + AS_PROGRAM))} a", a=EXAMPLE_TEXT
            )[0]
            == 0
        )
    finally:
        Path("end").touch()


@pytest.mark.parametrize(
    "source, sentence",
    [
        ("raise SystemExit('broken')", "it ended with exit code 1: 'broken'"),
        ("while True: pass", "it gave no answer within"),
        ("while True: print('1 ' * 10**5)", "it printed more than"),
        ("print('hello')", "it printed 'hello', which is not a number"),
        ("print(1, 2)", "it printed 2 numbers"),
    ],
)
def test_a_solver_that_misbehaves_gets_a_plain_sentence(cli, source, sentence):
    timeout = 0.05 if "pass" in source else 10
    line = f"verify {shlex.quote(program(source))} a --timeout {timeout}"
    code, out, err = cli(line, a="1 1\n0 0\n")
    assert (code, err) == (1, "a judge's input: K = 1, and 1 points\n") and sentence in out


def test_em_prints_every_digit_and_ignores_the_first_number(cli):
    start = "nan\n0.5 3 3 3 3\n0.5 0 3 0 3\n"
    _, traced, _ = cli("em a s --steps 2 --trace", a=EXAMPLE_TEXT, s=start)
    steps = refem.em(EXAMPLE, [(0.5, 3, 3, 3, 3), (0.5, 0, 3, 0, 3)], 2)
    assert [refem.parse_answer(text) for text in traced.split("\n\n")] == list(steps)
    for line in "em a s", "em a":
        assert refem.parse_answer(cli(line)[1]).loss == approx(0.545208, abs=1e-6)


def test_a_fault_of_the_checker_is_never_a_verdict(cli, monkeypatch):
    assert cli("check a b b", a=EXAMPLE_TEXT, b=EXAMPLE_ANSWER)[0] == 0
    assert cli("check a c", c=b"\xff\xfe")[0] == cli("check a absent")[0] == 2
    for line in "check a", "check b b", "check absent b", "check a b c", "check a b --seed 1":
        assert cli(line)[:2] == (3, "")
    monkeypatch.setattr(refem, "e_step", lambda *_: 1 / 0)
    assert cli("check a b")[:2] == (3, "")


def test_a_sample_can_be_fitted_and_compared(cli):
    drawn = cli("sample b -n 300 --seed 2", b=EXAMPLE_ANSWER)[1]
    assert refem.parse_answer(cli("s", s=drawn)[1]).mixture[1].mx == approx(4.93, abs=0.1)
    assert 0 < float(cli("mmd a s --gamma 0.5", a=EXAMPLE_TEXT)[1].split()[1]) < 0.02
    assert cli("mmd p q", p="x,y\n0,0\n2,0\n", q="y;x\n4;4\n")[1] == "mmd2 25\n"
    assert cli("mmd p q", p="x,y\n0,0\n2,0\n", q="Y,X\n4,1\n")[1] == "mmd2 16\n"


def test_pca_prints_names_as_text_and_its_scores_can_be_clustered(cli):
    rows = [(x, y, x - y) for x, y in blob(30, 0, 0, 1) + blob(30, 20, 5, 1)]
    _, out, _ = cli(
        "pca t --keep 2 --scores s", t=as_csv([("=A1", '"b,c"', "d"), *rows, (1, "", 1)])
    )
    header, first, second = csv.reader(out.splitlines())
    assert float(second[3]) == approx(float(first[2]) + float(second[2])) and first[2] == first[3]
    assert header == ["component", "eigenvalue", "share", "cumulative", "'=A1", "b,c", "d"]
    assert float(first[1]) == approx(3 * float(first[2]))
    _, out, err = cli("fit s -k 2")
    assert [c.w for c in refem.parse_answer(out).mixture] == [0.5, 0.5] and "1 left out" in err


def test_scores_keep_the_tables_text_and_the_plot_has_the_shares(cli):
    table = ",x,y,kind\n7,1,1,=a\n8,2,3,b\n9,3,2,c\n"
    assert cli("pca t --scores s --plot p.svg", t=table)[0] == 0
    header, first, *_ = csv.reader(Path("s").read_text().splitlines())
    assert (header, first[2:]) == (["PC1", "PC2", "rownames", "kind"], ["7", "'=a"])
    assert "['PC1', 'PC2']" in cli("s -k 1")[2]
    texts = {e.text for e in elements(Path("p.svg").read_text(), "text")}
    assert {"PC1 (75.0%)", "PC2 (25.0%)"} <= texts


def test_kernel_scores_separate_two_rings(cli):
    rows = [(r * math.cos(t), r * math.sin(t)) for r in (1, 3) for t in range(44)]
    assert cli("pca t --raw --gamma 0.5 --scores s", t=as_csv([("x", "y"), *rows]))[0] == 0
    first = [row[0] for row in refem.read_table(Path("s").read_text()).rows]
    assert max(first[:44]) < min(first[44:]) or max(first[44:]) < min(first[:44])


def test_poly_prints_names_and_values(cli):
    _, out, err = cli("poly t", t=as_csv([("x", "y"), *((x, 3 - x * x / 2) for x in range(7))]))
    assert out == "degree 2\nc0 3\nc1 0\nc2 -0.5\nresidual_sd 0\nx0 3\nb0 -1.5\nb1 -3\nb2 -0.5\n"
    assert re.findall(r"degree (\d).*\(chosen\)", err) == ["2"]
    _, out, err = cli("poly t --degree 99", t="x,y\n0,0\n0,2\n1,3\n2,5\n")
    assert out.startswith("degree 1\nc0 1\nc1 2\nresidual_sd 1\n") and "1 fits as well" in err


def test_what_poly_prints_gives_the_curve_back(cli):
    _, out, err = cli("poly t --degree 7 --plot p.svg", t=as_csv([("year", "y"), *YEARS]))
    printed = {name: float(value) for name, value in map(str.split, out.splitlines())}
    assert "c0" not in printed and "the c lines, in powers of x, are left out" in err
    misses = [
        y - sum(printed[f"b{p}"] * (x - printed["x0"]) ** p for p in range(8)) for x, y in YEARS
    ]
    assert math.sqrt(sum(m * m for m in misses) / 26) == approx(printed["residual_sd"], rel=1e-9)
    assert len(elements(Path("p.svg").read_text(), "polyline")) == 1


@pytest.mark.skipif(os.name == "nt", reason="needs a terminal and signals")
def test_progress_shows_on_a_terminal_and_ctrl_c_ends_quietly():
    screen, terminal = os.openpty()
    command = [sys.executable, ROOT / "refem.py", DATA / "example.in", "--time-limit", "60"]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    process = subprocess.Popen(command, stderr=terminal, preexec_fn=restore)
    os.close(terminal)
    assert re.match(rb"\rrefem: working, \d+ s: fitting K = 2", os.read(screen, 100))
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and b"Traceback" not in os.read(screen, 1000)


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, ROOT / "refem.py", "sample", DATA / "example.ans", "-n", "50000"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert process.stderr.read() == b"" and process.wait() == 141


# ==== The kit, its runner and the README ====


@pytest.mark.parametrize("path", CASES, ids=stem)
def test_refem_meets_each_case_of_the_kit(path):
    k, points = refem.parse_input(path.read_text())
    text = path.with_suffix(".ans").read_text()
    reference, answer = refem.parse_answer(text), refem.fit(points, k)
    assert refem.check(points, k, text).code == 0
    assert answer.loss <= reference.loss + 1e-6 * (len(points) + 1)
    assert len(collapsed(answer.mixture)) == len(collapsed(reference.mixture))
    assert refem.check(points, k, refem.format_answer(answer), reference.loss).code == 0


@pytest.mark.parametrize("path", TRACES, ids=stem)
def test_each_trace_is_decimal_em_and_refem_follows_it(path):
    points = refem.parse_input(path.read_text())[1]
    start = refem.parse_answer(path.with_suffix(".start").read_text()).mixture
    text = path.with_suffix(".trace").read_text()
    steps, want = text.count("\n\n"), approx(numbers_in(text), rel=1e-9, abs=0)
    assert flat(decimal_em(points, start, steps)) == want
    assert flat(map(numbers_of, refem.em(points, start, steps))) == want


@pytest.mark.parametrize("line", (DATA / "rejects/index.tsv").read_text().splitlines()[1:])
def test_each_bad_answer_is_rejected_for_its_reason(cli, line):
    name, code, reason = line.split("\t")
    got, out, _ = cli("check a b", a=EXAMPLE_TEXT, b=(DATA / "rejects" / name).read_text())
    assert got == int(code) and reason in out


def compare(*arguments):
    return python(DATA / "compare.py", *arguments)


@pytest.mark.parametrize(
    "right, wrong, finding",
    [
        ("", "", "7 of 7 pass"),
        ("(v - mean) ** 2", "(v - old) ** 2", "FAIL example: step 1: sigmas wrong"),
        ("top = max(logs)", "top = 0", "FAIL far-start: it ended with exit code 1"),
    ],
)
def test_the_traces_tell_a_broken_em_from_the_right_one(right, wrong, finding):
    done = compare("--trace", program(TEXTBOOK_EM.replace(right, wrong) + AS_PROGRAM))
    assert finding in done.stdout and done.returncode == bool(wrong)


def test_the_kit_tells_a_broken_rule_from_a_poor_answer():
    done = compare("--kit", program("print(50.649, 0.5, 0, 3, 0, 3, 0.5, 3, 3, 3, 3)"))
    assert "FAIL swapped-axes: valid, but not low enough" in done.stdout
    assert "FAIL offset: breaks a rule" in done.stdout and done.returncode == 1


@pytest.mark.parametrize(
    "line",
    ["--trace x --sets .", "--kit x --single", "--kit x --seed 1", "--kit", "--kit ./absent"],
)
def test_a_wrong_call_of_the_runner_is_an_error(line):
    assert compare(*line.split()).returncode == 2


def test_no_cases_is_an_error(tmp_path):
    (tmp_path / "data").mkdir()
    for name in "refem.py", "data/compare.py":
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    done = python(tmp_path / "data/compare.py", "--kit", "x")
    assert done.returncode == 2 and "has no *.in" in done.stderr


def test_the_benchmark_rescores_answers(tmp_path):
    (tmp_path / "example.in").write_text(EXAMPLE_TEXT)
    (tmp_path / "reference.csv").write_text("set,best_known\nexample,0.545208\n")
    (tmp_path / "liar.py").write_text("print(0, 0.5, 0, 3, 0, 3, 0.5, 3, 3, 3, 3)")
    liar = f"{shlex.quote(sys.executable)} liar.py"
    done = python("-S", DATA / "compare.py", "--sets", ".", liar, cwd=tmp_path)
    assert re.search(
        r"example .*0\.0000 .*\| +5\.0104 ", done.stdout
    )  # (50.648964 - 0.545208) / 10


def test_the_benchmark_marks_a_collapse_onto_a_peers_own_floor(tmp_path):
    (tmp_path / "ties.in").write_text("1 4\n0 0\n1 0\n2 1\n3 2\n")
    (tmp_path / "peer.py").write_text("print(0, 1, 1, 1, 0, 0.001)")
    peer = f"{shlex.quote(sys.executable)} peer.py"
    done = python("-S", DATA / "compare.py", "--sets", ".", peer, cwd=tmp_path)
    assert re.search(r"ties .*\| +0\.0000 .*\| *[\d.]+\*", done.stdout)


def readme_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_the_commands_in_the_readme_print_what_it_shows(tmp_path):
    (tmp_path / "data").symlink_to(DATA)
    (tmp_path / "refem.py").symlink_to(ROOT / "refem.py")
    prelude = (
        f'python3() {{ {shlex.quote(sys.executable)} "$@"; }}; refem() {{ python3 refem.py "$@"; }}'
    )
    examples = re.findall(r"\$ (.*)\n([^$]*)", "".join(readme_blocks("console")))
    assert len(examples) > 5
    for command, shown in examples:
        line = ["sh", "-c", f"{prelude}; {command}"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, encoding="utf-8")
        matches = doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS)
        assert done.returncode == 0 and matches, (command, done.stdout, done.stderr)


def test_the_python_in_the_readme_runs_and_every_public_name_is_there(monkeypatch):
    monkeypatch.setattr(refem, "verify", partial(refem.verify, skip=only("ordinary")))
    names = {}
    exec("\n".join(readme_blocks("python")), names)
    names["test_my_em"](refem.em)
    with pytest.raises(AssertionError):
        names["test_my_em"](lambda points, start, steps: start)
    readme = (ROOT / "README.md").read_text()
    assert [name for name in refem.__all__ if f"`{name}" not in readme] == []
