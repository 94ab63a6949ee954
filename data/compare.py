"""Run solvers of the judge's task: as a benchmark, over the conformance kit, or step by step.

A solver is a command line, in quotes. It reads an input on standard input and prints an
answer; under --trace it is run as `SOLVER FILE START STEPS`. See README.md in this folder.
"""

from __future__ import annotations

import argparse
import csv
import importlib.util
import math
import os
import py_compile
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Iterator, NamedTuple

DATA = Path(__file__).resolve().parent
sys.path.insert(0, str(DATA.parent))

import refem  # noqa: E402

MAX_OUTPUT = 1 << 22  # bytes; an answer for K = 1,000 takes 125,000
TRACE_TOLERANCE = 1e-9


# ---- Running a solver


class SolverError(Exception):
    """A solver crashed, hung or printed something wrong; the message says which."""


class Run(NamedTuple):
    """What a solver printed, how long it took, and how much of that it said was imports."""

    text: str
    seconds: float
    importing: float


def run(command: list[str], stdin: Path, timeout: float) -> Run:
    """One run of a solver, which is stopped, with its children, if it hangs or floods."""
    with stdin.open("rb") as source, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(
                command, stdin=source, stdout=subprocess.PIPE, stderr=errors, start_new_session=True
            )
        except OSError as error:
            raise SolverError(f"cannot start: {error}") from None
        timer = threading.Timer(timeout, stop, [process])
        timer.start()
        try:
            output = process.stdout.read(MAX_OUTPUT) if process.stdout else b""
            if len(output) == MAX_OUTPUT:
                raise SolverError(f"printed more than {MAX_OUTPUT} bytes")
            process.wait()
            seconds = time.perf_counter() - start
        finally:
            timer.cancel()
            stop(process)
            process.communicate()
        errors.seek(max(errors.seek(0, os.SEEK_END) - 2000, 0))
        last_words = ["", *errors.read().decode(errors="replace").strip().splitlines()][-1]
    if seconds >= timeout:
        raise SolverError(f"no answer within {timeout:g} s")
    if process.returncode:
        raise SolverError(f"exit code {process.returncode}: {last_words[:200]!r}")
    said = re.fullmatch(r"import (\d+\.\d+)", last_words)
    return Run(output.decode("utf-8-sig", errors="replace"), seconds, float(said[1]) if said else 0)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Kill a solver and whatever it started."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def read_input(path: Path) -> tuple[int, list[refem.Point]]:
    """K and the points of an input file."""
    with refem.reading(str(path)) as text:
        return refem.parse_input(text)


def reference_loss(path: Path) -> float:
    """The L(d) in the answer file beside an input."""
    return refem.parse_answer(path.with_suffix(".ans").read_text()).loss


# ---- The conformance kit


def judge_case(solver: list[str], path: Path, timeout: float) -> str:
    """Why the solver's answer to this input is accepted; SolverError if it is not."""
    k, points = read_input(path)
    verdict = refem.check(points, k, run(solver, path, timeout).text, reference_loss(path))
    if verdict.code:
        raise SolverError(verdict.reason)
    return verdict.reason


def differences(got: list[float], want: refem.Answer) -> Iterator[str]:
    """The numbers of one step that are off, parameters first.

    A mean is relative to its sigma where that is larger, and L(d) to 1.
    """
    entries = []
    for j, c in enumerate(want.mixture):
        scales = c.w, max(abs(c.mx), c.sx), c.sx, max(abs(c.my), c.sy), c.sy
        names = [f"{name} of component {j + 1}" for name in c._fields]
        entries += list(zip(names, got[1 + 5 * j :], c, scales))
    for name, value, right, scale in [*entries, ("L(d)", got[0], want.loss, abs(want.loss) + 1)]:
        if not abs(value - right) <= TRACE_TOLERANCE * scale:
            yield f"{name} is {value!r}, not {right!r}"


def judge_trace(solver: list[str], path: Path, timeout: float) -> str:
    """How many steps agree with the trace; SolverError at the first that does not.

    The solver may print every step from 0, or only its last.
    """
    wanted = [refem.parse_answer(t) for t in path.with_suffix(".trace").read_text().split("\n\n")]
    size = 1 + 5 * len(wanted[0].mixture)

    def numbers_after(steps: int) -> list[float]:
        command = [*solver, str(path), str(path.with_suffix(".start")), str(steps)]
        values = [refem.number(word) for word in run(command, path, timeout).text.split()]
        if len(values) not in (size, size * (steps + 1)):
            raise SolverError(f"expected {size} numbers for each step, not {len(values)} in all")
        return values

    everything = numbers_after(len(wanted) - 1)
    for step, want in enumerate(wanted):
        got = everything[step * size :] if len(everything) > size else numbers_after(step)
        for difference in differences(got, want):
            raise SolverError(f"step {step}: {difference}")
    return f"{len(wanted) - 1} steps agree"


def conformance(solver: list[str], trace: bool, timeout: float) -> int:
    """Print pass or FAIL for each case, with the reason; return how many failed."""
    paths = sorted((DATA / ("traces" if trace else "cases")).glob("*.in"))
    failures = 0
    for path in paths:
        try:
            outcome, reason = "pass", (judge_trace if trace else judge_case)(solver, path, timeout)
        except SolverError as error:
            outcome, reason = "FAIL", str(error)
            failures += 1
        print(f"{outcome} {path.stem}: {reason}", flush=True)
    print(f"{len(paths) - failures} of {len(paths)} pass")
    return failures


# ---- Seeded sets for the benchmark

KINDS = ["blobs", "overlap", "crossing", "nested", "uneven", "heavy", "rounded", "scales"]
SIZES = [(3, 500), (5, 2000), (10, 10_000)]


def random_mixture(kind: str, k: int, rng: Random) -> refem.Mixture:
    """k components, laid out in the named way."""
    side = math.sqrt(k) * (3 if kind in ("overlap", "crossing") else 8)
    mixture: refem.Mixture = []
    for j in range(k):
        w = 10 ** rng.uniform(-2 if kind == "uneven" else -0.5, 0)
        mx, my = rng.uniform(0, side), rng.uniform(0, side)
        sx, sy = rng.uniform(0.5, 2), rng.uniform(0.5, 2)
        if kind == "crossing":
            sx, sy = (3 * sx, sy / 5) if j % 2 else (sx / 5, 3 * sy)
        if kind == "nested" and j % 3:
            _, mx, sx, my, sy = refem.shaped(mixture[-1], (1, sx - 1, 0.2, sy - 1, 0.2))
        scale = 10 ** rng.uniform(-3, 0.7) if kind == "scales" else 1
        mixture.append(refem.Component(w, mx, sx * scale, my, sy * scale))
    return mixture


def random_input(kind: str, k: int, n: int, seed: int) -> str:
    """A judge's input of the named kind."""
    rng = Random(f"{kind} {k} {n} {seed}")
    mixture, lines = random_mixture(kind, k, rng), [f"{k} {n}"]
    for c in rng.choices(mixture, [c.w for c in mixture], k=n):
        tail = math.sqrt(3 / rng.gammavariate(1.5, 2)) if kind == "heavy" else 1  # Student's t
        x, y = rng.gauss(c.mx, tail * c.sx), rng.gauss(c.my, tail * c.sy)
        lines.append(f"{round(2 * x) / 2} {round(y)}" if kind == "rounded" else f"{x:.8g} {y:.8g}")
    return "\n".join(lines) + "\n"


def default_sets(folder: Path, seed: int) -> list[Path]:
    """The kit's ordinary mixtures, and seeded larger sets written into the folder."""
    for kind in KINDS:
        for k, n in SIZES:
            (folder / f"{kind}-{k}-{n}.in").write_text(random_input(kind, k, n, seed))
    return [*(DATA / "cases").glob("ordinary-*.in"), *folder.glob("*.in")]


# ---- The benchmark


class Result(NamedTuple):
    """A solver's re-scored L(d) on one set, and its quickest run."""

    loss: float
    collapsed: bool
    run: Run


def is_collapsed(points: list[refem.Point], mixture: refem.Mixture) -> bool:
    """Whether a sigma is at a floor: refem's, or a peer's, far below any gap in the data."""
    for values, sigmas in zip(zip(*points), [[c.sx for c in mixture], [c.sy for c in mixture]]):
        row = sorted(set(values))
        gap = min((b - a for a, b in zip(row, row[1:])), default=0)
        if min(sigmas) <= max(refem.SIGMA_FLOOR, gap / 50):
            return True
    return False


def measure(solver: list[str], path: Path, timeout: float) -> Result | None:
    """The result, from up to three runs if they are short; None if there is no valid answer."""
    k, points = read_input(path)
    try:
        runs = [run(solver, path, timeout)]
        runs += [run(solver, path, timeout) for _ in range(2 if runs[0].seconds < 1.5 else 0)]
        mixture = refem.as_mixture(refem.parse_answer(runs[0].text).mixture)
        refem.require(len(mixture) == k, f"expected {k} components")
    except (SolverError, refem.InputError) as error:
        print(f"{path.stem}: {solver[-1]}: {error}", file=sys.stderr)
        return None
    total = sum(c.w for c in mixture)
    loss = refem.loss_of(points, [c._replace(w=c.w / total) for c in mixture])
    return Result(loss, is_collapsed(points, mixture), min(runs, key=lambda r: r.seconds))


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


def summary(name: str, rows: list[tuple[int, float, Result, Result]]) -> str:
    """One solver's totals, from each set's n, best L(d), refem's result and the solver's."""
    near = sum(its.loss <= best + 0.002 * n for n, best, _, its in rows)
    wins = sum(its.loss < ours.loss - 0.001 * n for n, _, ours, its in rows)
    ratios = [its.run.seconds / ours.run.seconds for *_, ours, its in rows]
    large = [ratio for ratio, (n, *_) in zip(ratios, rows) if n >= 3000]
    bare = [(its.run.seconds - its.run.importing) / ours.run.seconds for *_, ours, its in rows]
    return (
        f"{name}: near the best on {near} of {len(rows)}, below refem on {wins};"
        f" mean {geometric_mean([its.run.seconds for *_, its in rows]):.3f} s;"
        f" time ratio {geometric_mean(ratios):.2f}, least {min(ratios, default=math.nan):.2f},"
        f" {geometric_mean(large):.2f} at n >= 3000, {geometric_mean(bare):.2f} without imports"
    )


def benchmark(solvers: dict[str, list[str]], paths: list[Path], timeout: float) -> int:
    """Print a line for each set and then each solver's totals; return refem's failures."""
    known = known_losses(paths)
    rows: dict[str, list[tuple[int, float, Result, Result]]] = {name: [] for name in solvers}
    print("L(d) above the best known, per point (* collapsed), and time over refem's, of:")
    print(f"{'set':24}{'refem, s':>9}  " + " | ".join(solvers))
    for path in sorted(paths, key=lambda path: path.stat().st_size):
        results = {name: measure(solver, path, timeout) for name, solver in solvers.items()}
        n, ours = len(read_input(path)[1]), results["refem"]
        if not ours:
            continue
        found = [r.loss for r in results.values() if r and not r.collapsed]
        best = known.get(path.stem, min(found, default=ours.loss))
        line = f"{path.stem:24}{ours.run.seconds:9.3f}"
        for name, its in results.items():
            if its:
                rows[name].append((n, best, ours, its))
                line += f" |{(its.loss - best) / n:8.4f}{'*' if its.collapsed else ' '}"
                line += f"{its.run.seconds / ours.run.seconds:6.1f}x"
            else:
                line += f" |{'no answer':>16}"
        print(line, flush=True)
    print("\n".join(summary(name, rows[name]) for name in solvers))
    return len(paths) - len(rows["refem"])


def standard_solvers() -> dict[str, list[str]]:
    """refem with its bytecode cached, as when installed; and scikit-learn, if it is there."""
    py_compile.compile(refem.__file__)
    entry = f"import sys; sys.path[0] = {str(DATA.parent)!r}; import refem; sys.exit(refem.main())"
    solvers = {"refem": [sys.executable, "-c", entry]}
    if importlib.util.find_spec("sklearn"):
        for mode in "default", "careful":
            solvers[f"{mode} scikit-learn"] = [sys.executable, str(DATA / "with_sklearn.py"), mode]
    return solvers


def main() -> int:
    """Run the mode that the arguments name, and return 1 if anything failed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solvers", nargs="*", metavar="SOLVER", help="a command line")
    parser.add_argument("--kit", action="store_true", help="judge answers to the kit's cases")
    parser.add_argument("--trace", action="store_true", help="compare EM steps with its traces")
    parser.add_argument("--sets", type=Path, metavar="FOLDER", help="benchmark on its *.in")
    parser.add_argument("--seed", type=int, default=0, help="seed of the default sets")
    parser.add_argument("--timeout", type=float, help="seconds a run: 10; in a benchmark, 600")
    options = parser.parse_args()
    try:
        solvers = {line: shlex.split(line, posix=os.name != "nt") for line in options.solvers}
        refem.require(all(solvers.values()), "a SOLVER is empty")
        if options.kit or options.trace:
            refem.require(solvers, "--kit and --trace need a SOLVER")
            timeout = options.timeout or 10
            return int(sum(conformance(s, options.trace, timeout) for s in solvers.values()) > 0)
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.sets
            paths = [*folder.glob("*.in")] if folder else default_sets(Path(scratch), options.seed)
            refem.require(paths, f"{folder} has no *.in files")
            solvers = {**standard_solvers(), **solvers}
            return int(benchmark(solvers, paths, options.timeout or 600) > 0)
    except ValueError as error:
        parser.exit(2, f"compare.py: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
