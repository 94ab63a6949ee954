"""Run solvers of the judge's task: as a benchmark, over the conformance kit, or step by step.

A solver is a command line, in quotes. It reads an input on standard input and prints an
answer; under --trace it is run as `SOLVER FILE START STEPS`. See README.md in this folder.
"""

from __future__ import annotations

import argparse
import csv
import importlib.util
import math
import py_compile
import re
import sys
import tempfile
from pathlib import Path
from random import Random
from typing import Callable, NamedTuple

DATA = Path(__file__).resolve().parent
sys.path.insert(0, str(DATA.parent))

import refem  # noqa: E402

NEAR = 0.002  # per point, above the best known L(d)
BEATEN = 0.001  # per point, above a peer's L(d)
LARGE = 3_000  # points
REPEATED_UNDER = 1.5  # seconds: a shorter run is made three times, and the quickest counts
BENCHMARK_TIMEOUT = 600  # seconds


def read_input(path: Path) -> tuple[int, list[refem.Point]]:
    """K and the points of an input file."""
    with refem.reading(str(path)) as text:
        return refem.parse_input(text)


def inputs_in(folder: Path) -> list[Path]:
    """A folder's input files, provided that there are any."""
    paths = sorted(folder.glob("*.in"))
    refem.require(paths, f"{folder} has no *.in files")
    return paths


def reference_loss(path: Path) -> float:
    """The L(d) in the answer file beside an input."""
    return refem.parse_answer(path.with_suffix(".ans").read_text()).loss


# ---- The conformance kit


class TooHighError(refem.SolverError):
    """An answer keeps every rule, but its L(d) is not low enough."""


def judge_case(solver: list[str], path: Path, options: argparse.Namespace) -> str:
    """Why the solver's answer to this input is accepted; SolverError if it is not."""
    k, points = read_input(path)
    text = refem.run_program(solver, str(path), options.timeout or refem.PATIENT).text
    verdict = refem.check(points, k, text, reference_loss(path))
    if verdict.code:
        valid = not refem.check(points, k, text).code
        cause = verdict.reason.partition(": ")[2]
        if valid:
            raise TooHighError(f"valid, but not low enough: {cause}")
        raise refem.SolverError(f"breaks a rule: {cause}")
    return verdict.reason


def judge_trace(solver: list[str], path: Path, options: argparse.Namespace) -> str:
    """How well the solver agrees with plain EM from the trace's start, as `refem verify` judges."""
    precision = refem.SINGLE if options.single else refem.DOUBLE
    start = refem.load_mixture(str(path.with_suffix(".start")))
    case = refem.storable(refem.Case(path.stem, "", read_input(path)[1], start), precision)
    steps = path.with_suffix(".trace").read_text().count("\n\n")
    program = refem.program_as_solver(solver, options.timeout or refem.PATIENT)
    error = refem.largest_error(program, case, precision, steps=steps)
    return f"{steps} steps agree; the largest relative error is {error:.2g}"


def conformance(solver: list[str], options: argparse.Namespace) -> int:
    """Print pass or FAIL for each case, with the reason; return how many failed."""
    folder, judge = (
        (DATA / "traces", judge_trace) if options.trace else (DATA / "cases", judge_case)
    )
    paths, failures = inputs_in(folder), []
    for path in paths:
        try:
            outcome, reason = "pass", judge(solver, path, options)
        except refem.SolverError as error:
            outcome, reason = "FAIL", f"{error}: {error.example}".rstrip(": ")
            failures.append(error)
        print(f"{outcome} {path.stem}: {reason}", flush=True)
    too_high = sum(isinstance(error, TooHighError) for error in failures)
    remark = f"; {too_high} more are valid, but not low enough" if too_high else ""
    print(f"{len(paths) - len(failures)} of {len(paths)} pass{remark}")
    return len(failures)


# ---- Seeded sets for the benchmark

GAUSSIAN_KINDS = ["blobs", "overlap", "crossing", "nested", "uneven", "scales", "rounded"]
OTHER_KINDS = ["heavy", "rings", "discs", "bars", "noise"]
SIZES = [(2, 300), (3, 1000), (5, 2000), (10, 5000)]  # K and n


def random_mixture(kind: str, k: int, rng: Random) -> refem.Mixture:
    """The weights, places and scales of k groups, laid out in the named way."""
    side = math.sqrt(k) * (3 if kind in ("overlap", "crossing") else 8)
    mixture: refem.Mixture = []
    for j in range(k):
        w = 10 ** rng.uniform(-2 if kind == "uneven" else -0.5, 0)
        mx, my = rng.uniform(0, side), rng.uniform(0, side)
        sx, sy = rng.uniform(0.5, 2), rng.uniform(0.5, 2)
        if kind in ("crossing", "bars"):
            sx, sy = (3 * sx, sy / 5) if j % 2 else (sx / 5, 3 * sy)
        if kind == "nested" and j % 3:
            c = mixture[-1]
            mx, sx, my, sy = c.mx + c.sx * (sx - 1), c.sx / 5, c.my + c.sy * (sy - 1), c.sy / 5
        if kind == "noise" and j == k - 1:
            w, mx, sx, my, sy = w / 3, side / 2, side / 2, side / 2, side / 2
        scale = 10 ** rng.uniform(-3, 0.7) if kind == "scales" else 1
        mixture.append(refem.Component(w, mx, sx * scale, my, sy * scale))
    return mixture


def random_offset(shape: str, rng: Random) -> refem.Point:
    """A point of a group of this shape, about its middle and in its own units."""
    if shape in ("rings", "discs"):
        radius = rng.gauss(3, 0.2) if shape == "rings" else 2 * math.sqrt(rng.random())
        angle = rng.uniform(0, 2 * math.pi)
        return radius * math.cos(angle), radius * math.sin(angle)
    if shape == "bars":
        return rng.uniform(-1.7, 1.7), rng.uniform(-1.7, 1.7)
    tail = math.sqrt(3 / rng.gammavariate(1.5, 2)) if shape == "heavy" else 1  # Student's t
    return rng.gauss(0, tail), rng.gauss(0, tail)


def random_input(kind: str, k: int, n: int, seed: int) -> str:
    """A judge's input of the named kind. Noise is one more group: a bar over all the others."""
    rng = Random(f"{kind} {k} {n} {seed}")
    mixture, lines = random_mixture(kind, k, rng), [f"{k} {n}"]
    for c in rng.choices(mixture, [c.w for c in mixture], k=n):
        u, v = random_offset("bars" if kind == "noise" and c is mixture[-1] else kind, rng)
        x, y = c.mx + c.sx * u, c.my + c.sy * v
        lines.append(f"{round(2 * x) / 2} {round(y)}" if kind == "rounded" else f"{x:.8g} {y:.8g}")
    return "\n".join(lines) + "\n"


def write_default_sets(folder: Path, seed: int) -> None:
    """Write a seeded set of each kind and size."""
    for kind in GAUSSIAN_KINDS + OTHER_KINDS:
        for k, n in SIZES:
            (folder / f"{kind}-{k}-{n}.in").write_text(random_input(kind, k, n, seed))


# ---- The benchmark


class Result(NamedTuple):
    """A solver's re-scored L(d) on one set, and the times of its quickest run."""

    loss: float
    collapsed: bool
    seconds: float
    importing: float  # the part of that which it said went on imports


def is_collapsed(points: list[refem.Point], mixture: refem.Mixture) -> bool:
    """Whether a component is under half a step wide, or a sliver: L(d) is then cheaply low."""
    data = refem.distinct(points)
    rules, clusters = refem.rules_of(data), refem.as_model(mixture, len(points))
    loosely = [c._replace(vx=1.01 * c.vx, vy=1.01 * c.vy, size=1.01 * c.size) for c in clusters]
    return any(refem.held(rules, c) != c or refem.is_sliver(rules, c, loosely) for c in loosely)


def measure(solver: list[str], path: Path, timeout: float) -> Result | None:
    """The result, from up to three runs if they are short; None if there is no valid answer."""
    k, points = read_input(path)
    try:
        runs = [refem.run_program(solver, str(path), timeout)]
        if runs[0].seconds < REPEATED_UNDER:
            runs += [refem.run_program(solver, str(path), timeout) for _ in range(2)]
        mixture = refem.as_mixture(refem.parse_answer(runs[0].text).mixture)
        refem.require(len(mixture) == k, f"expected {k} components")
    except (refem.SolverError, refem.InputError) as error:
        print(f"{path.stem}: {solver[-1]}: {error}", file=sys.stderr)
        return None
    total = sum(c.w for c in mixture)
    mixture = [c._replace(w=c.w / total) for c in mixture]
    quickest = min(runs, key=lambda run: run.seconds)
    said = re.fullmatch(r"import (\d+\.\d+)", quickest.last_words)
    loss, collapsed = refem.loss_of(points, mixture), is_collapsed(points, mixture)
    return Result(loss, collapsed, quickest.seconds, float(said[1]) if said else 0)


def known_losses(paths: list[Path]) -> dict[str, float]:
    """Best known values: from answer files, and from `set,best_known` in a reference.csv."""
    known = {path.stem: reference_loss(path) for path in paths if path.with_suffix(".ans").exists()}
    for table in {path.with_name("reference.csv") for path in paths}:
        if table.exists():
            rows = csv.DictReader(table.read_text().splitlines())
            known.update({row["set"]: float(row["best_known"]) for row in rows})
    return known


def geometric_mean(values: list[float]) -> float:
    """The geometric mean, or nan of nothing."""
    return math.exp(sum(map(math.log, values)) / len(values)) if values else math.nan


class Row(NamedTuple):
    """One set: its size, its best known L(d), and the result of each solver that answered."""

    n: int
    best: float
    results: dict[str, Result]

    def beats(self, name: str) -> bool:
        """Whether that solver is clearly below refem, under the same rules."""
        its, ours = self.results.get(name), self.results["refem"]
        return bool(its and not its.collapsed and its.loss < ours.loss - BEATEN * self.n)


def summary(name: str, all_rows: list[Row]) -> str:
    """One solver's totals."""
    rows = [row for row in all_rows if name in row.results]

    def ratios(seconds: Callable[[Result], float], least_n: int = 0) -> list[float]:
        chosen = (row.results for row in rows if row.n >= least_n)
        return [seconds(results[name]) / results["refem"].seconds for results in chosen]

    near = sum(row.results[name].loss <= row.best + NEAR * row.n for row in rows)
    whole, large = (ratios(lambda r: r.seconds, n) for n in (0, LARGE))
    return (
        f"{name}: near the best on {near} of {len(rows)},"
        f" below refem on {sum(row.beats(name) for row in rows)};"
        f" mean {geometric_mean([row.results[name].seconds for row in rows]):.3f} s;"
        f" time ratio {geometric_mean(whole):.2f}, least {min(whole, default=math.nan):.2f},"
        f" {geometric_mean(large):.2f} at n >= {LARGE},"
        f" {geometric_mean(ratios(lambda r: r.seconds - r.importing)):.2f} without imports"
    )


def cell_of(row: Row, name: str) -> str:
    """A solver's place in a set's line."""
    its = row.results.get(name)
    if not its:
        return f" |{'no answer':>16}"
    above, ratio = (its.loss - row.best) / row.n, its.seconds / row.results["refem"].seconds
    return f" |{above:8.4f}{'*' if its.collapsed else ' '}{ratio:6.1f}x"


def benchmark(solvers: dict[str, list[str]], paths: list[Path], timeout: float) -> int:
    """Print a line for each set and then each solver's totals; return refem's failures."""
    known, rows = known_losses(paths), []
    print("L(d) above the best known, per point (* collapsed), and time over refem's, of:")
    print(f"{'set':24}{'refem, s':>9}  " + " | ".join(solvers))
    for path in sorted(paths, key=lambda path: path.stat().st_size):
        measured = ((name, measure(solver, path, timeout)) for name, solver in solvers.items())
        results = {name: result for name, result in measured if result}
        if "refem" in results:
            ours = results["refem"]
            found = min([ours.loss, *(r.loss for r in results.values() if not r.collapsed)])
            rows.append(Row(len(read_input(path)[1]), known.get(path.stem, found), results))
            cells = "".join(cell_of(rows[-1], name) for name in solvers)
            print(f"{path.stem:24}{ours.seconds:9.3f}{cells}", flush=True)
    print("\n".join(summary(name, rows) for name in solvers))
    print(f"refem is beaten on {sum(any(map(row.beats, solvers)) for row in rows)} of {len(rows)}")
    return len(paths) - len(rows)


def standard_solvers(scratch: Path) -> dict[str, list[str]]:
    """refem as installed, with its bytecode cached; as a script; and any scikit-learn."""
    py_compile.compile(refem.__file__, str(scratch / "refem.pyc"), doraise=True)
    entry = scratch / "command.py"  # what an installer writes
    entry.write_text("import sys\nfrom refem import main\nsys.exit(main())\n")
    solvers = {
        "refem": [sys.executable, str(entry)],
        "as a script": [sys.executable, refem.__file__],
    }
    if importlib.util.find_spec("sklearn"):
        for mode in "default", "careful":
            solvers[f"{mode} scikit-learn"] = [sys.executable, str(DATA / "with_sklearn.py"), mode]
    return solvers


def run(options: argparse.Namespace) -> int:
    """Run the mode that the options name, and return how many cases failed."""
    solvers = {line: refem.words_of(line) for line in options.solvers}
    refem.require(options.trace or not options.single, "--single applies only to --trace")
    if options.kit or options.trace:
        refem.require(options.seed is None, "--seed applies only to the benchmark")
        refem.require(solvers, "--kit and --trace need a SOLVER")
        return sum(conformance(solver, options) for solver in solvers.values())
    refem.require(not options.sets or options.seed is None, "--seed does not apply to --sets")
    with tempfile.TemporaryDirectory() as scratch:
        if not options.sets:
            write_default_sets(Path(scratch), options.seed or 0)
        paths = inputs_in(options.sets or Path(scratch))
        timeout = options.timeout or BENCHMARK_TIMEOUT
        return benchmark({**standard_solvers(Path(scratch)), **solvers}, paths, timeout)


def main() -> int:
    """Return 1 if anything failed, or 2 for a wrong call."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solvers", nargs="*", metavar="SOLVER", help="a command line")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--kit", action="store_true", help="judge answers to the kit's cases")
    mode.add_argument("--trace", action="store_true", help="compare EM steps from its starts")
    mode.add_argument("--sets", type=Path, metavar="FOLDER", help="benchmark on its *.in")
    parser.add_argument("--single", action="store_true", help="the solver works in 32-bit floats")
    parser.add_argument("--seed", type=int, help="seed of the default sets: 0")
    seconds = refem.explained(refem.seconds_word)
    parser.add_argument("--timeout", type=seconds, help="seconds a run: 10; in a benchmark, 600")
    try:
        return int(run(parser.parse_args()) > 0)
    except (refem.InputError, OSError) as error:
        parser.exit(2, f"compare.py: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
