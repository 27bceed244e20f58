"""Compares Emberwatch's genetic programming with gplearn and pyoperon: one thread, the same rows and settings.

pip install gplearn imbalanced-learn pandas pyoperon
python tests/bench/evolve.py smoke_detection_iot.csv.gz
"""

import json
import os
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas
import pyoperon
from common import measure_min_duration_s
from gplearn.genetic import SymbolicClassifier
from imblearn.over_sampling import SMOTE
from threadpoolctl import threadpool_limits

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
PAPER_PRESET = tomllib.loads((REPOSITORY_ROOT / "models/evolve/paper.toml").read_text())
HYPERPARAMETERS = PAPER_PRESET["tuning"] | {"generations": 20}
FUNCTIONS = PAPER_PRESET["functions"]
EMBERWATCH_COMMAND = ["cargo", "run", "-q", "--release", "-p", "emberwatch-evolve", "--example", "timed"]
# pyoperon represents neg and inv as Sub and Div with one operand. Its Fmin and Fmax are swapped.
OPERON_NODE_TYPES = {
    "add": "Add",
    "sub": "Sub",
    "mul": "Mul",
    "div": "Div",
    "sqrt": "Sqrtabs",
    "log": "Logabs",
    "abs": "Abs",
    "neg": "Sub",
    "inv": "Div",
    "max": "Fmin",
    "min": "Fmax",
    "sin": "Sin",
    "cos": "Cos",
}

# A function name with its operands, an input index, or a constant.
Tree = tuple[str, list[Any]] | int | float


class OperonMeasurement(NamedTuple):
    node_count: int
    duration_s: float


def load_training_rows(csv_path: str) -> tuple[np.ndarray, np.ndarray]:
    """Returns the standardised rows and the labels of a 70 % sample, taken after SMOTE oversampling."""
    table = pandas.read_csv(csv_path)
    rows, labels = SMOTE(random_state=1).fit_resample(table.iloc[:, 2:14].to_numpy(), table.iloc[:, -1].to_numpy())
    indices = np.random.default_rng(1).permutation(len(rows))[: int(0.7 * len(rows))]
    sample = rows[indices]
    return (sample - sample.mean(0)) / sample.std(0), labels[indices]


def create_gplearn_classifier(generations: int, functions: list[str]) -> SymbolicClassifier:
    return SymbolicClassifier(
        population_size=HYPERPARAMETERS["population"],
        generations=generations,
        tournament_size=HYPERPARAMETERS["tournament"],
        init_depth=tuple(HYPERPARAMETERS["first_depths"]),
        p_crossover=HYPERPARAMETERS["crossover"],
        p_subtree_mutation=HYPERPARAMETERS["subtree_mutation"],
        p_hoist_mutation=HYPERPARAMETERS["hoist_mutation"],
        p_point_mutation=HYPERPARAMETERS["point_mutation"],
        const_range=tuple(map(float, HYPERPARAMETERS["constants"])),
        parsimony_coefficient=HYPERPARAMETERS["parsimony"],
        stopping_criteria=HYPERPARAMETERS["stop_at_loss"],
        max_samples=HYPERPARAMETERS["row_share"],
        function_set=functions,
        random_state=1,
    )


def parse_gplearn_program(prefix_nodes: Iterator[Any]) -> Tree:
    """Replaces tan with abs, because pyoperon's tan is ten times slower than its other functions."""
    node = next(prefix_nodes)
    if isinstance(node, int | float):
        return node
    return node.name.replace("tan", "abs"), [parse_gplearn_program(prefix_nodes) for _ in range(node.arity)]


def generate_trees(functions: list[str], rows: np.ndarray, labels: np.ndarray) -> list[Tree]:
    """Returns the programs of gplearn's first generation that are within the preset's node limit."""
    programs = create_gplearn_classifier(1, functions).fit(rows[:200], labels[:200])._programs[0]
    max_nodes = HYPERPARAMETERS["most_nodes"]
    return [parse_gplearn_program(iter(program.program)) for program in programs if program.length_ <= max_nodes]


def format_tree(tree: Tree) -> str:
    if isinstance(tree, tuple):
        name, operands = tree
        return f"{name}({','.join(map(format_tree, operands))})"
    return f"X{tree}" if isinstance(tree, int) else repr(float(tree))


def build_operon_nodes(tree: Tree, variable_hashes: list[int]) -> list[Any]:
    if isinstance(tree, float):
        return [pyoperon.Node.Constant(tree)]
    if isinstance(tree, int):
        variable = pyoperon.Node.Variable(1.0)
        variable.HashValue = variable_hashes[tree]
        return [variable]
    name, operands = tree
    function = pyoperon.Node(getattr(pyoperon.NodeType, OPERON_NODE_TYPES[name]))
    function.Arity = len(operands)
    return [node for operand in reversed(operands) for node in build_operon_nodes(operand, variable_hashes)] + [
        function
    ]


def measure_operon(trees: list[Tree], rows: np.ndarray) -> OperonMeasurement:
    dataset = pyoperon.Dataset(np.asfortranarray(rows, dtype=np.float32))
    variable_hashes = [variable.Hash for variable in sorted(dataset.Variables, key=lambda variable: variable.Index)]
    operon_trees = [pyoperon.Tree(build_operon_nodes(tree, variable_hashes)).UpdateNodes() for tree in trees]
    outputs = np.zeros(len(operon_trees) * len(rows), dtype=np.float32)
    duration_s = measure_min_duration_s(
        lambda: pyoperon.EvaluateTrees(operon_trees, dataset, pyoperon.Range(0, len(rows)), outputs, 1)
    )
    return OperonMeasurement(sum(tree.Length for tree in operon_trees), duration_s)


def measure_emberwatch(rows: np.ndarray, labels: np.ndarray, forests: dict[str, list[Tree]]) -> Any:
    """Returns the JSON output of gateway/evolve/examples/timed.rs."""
    job = {
        "rows": rows.tolist(),
        "labels": (labels == 1).tolist(),
        "functions": FUNCTIONS,
        "tuning": HYPERPARAMETERS,
        "seeds": [1, 2, 3, 4, 5],
        "forests": [list(map(format_tree, trees)) for trees in forests.values()],
    }
    environment = os.environ | {"RAYON_NUM_THREADS": "1"}
    return json.loads(
        subprocess.check_output(
            EMBERWATCH_COMMAND, input=json.dumps(job), text=True, cwd=REPOSITORY_ROOT, env=environment
        )
    )


def compare_evaluation(rows: np.ndarray, forests: dict[str, list[Tree]], emberwatch_results: list[Any]) -> None:
    print(f"Evaluation on {len(rows)} rows, in node-rows/s. Emberwatch shares no subtrees, and also computes the loss.")
    for (name, trees), emberwatch in zip(forests.items(), emberwatch_results, strict=True):
        operon = measure_operon(trees, rows)
        node_rows = operon.node_count * len(rows)
        print(
            f"  {name}, {len(trees)} trees of {operon.node_count / len(trees):.0f} nodes: "
            f"pyoperon {node_rows / operon.duration_s:.2e}, Emberwatch {node_rows / emberwatch['seconds']:.2e}: "
            f"{operon.duration_s / emberwatch['seconds']:.1f} times"
        )


def print_evolution_row(
    name: str, duration_s: float, mean_node_counts: list[float], mean_losses: list[float], final_min_loss: float
) -> None:
    """`mean_node_counts` and `mean_losses` have one value for each generation."""
    print(
        f"{name:20}{duration_s / len(mean_node_counts):16.4f}{np.mean(mean_node_counts):12.1f}"
        f"{np.mean(mean_losses):11.3f}{final_min_loss:16.4f}",
        flush=True,
    )


def compare_evolution(rows: np.ndarray, labels: np.ndarray, emberwatch_runs: list[Any]) -> None:
    print(f"\n{'Evolution':20}{'s/generation':>16}{'mean nodes':>12}{'mean loss':>11}{'final min loss':>16}")
    for seed, run in enumerate(emberwatch_runs, 1):
        stats = pandas.DataFrame(run["generations"])
        name = f"Emberwatch, seed {seed}"
        print_evolution_row(name, run["seconds"], stats.mean_nodes, stats.mean_loss, stats.least_loss.iloc[-1])
    started_at = time.perf_counter()
    with threadpool_limits(1):
        stats = create_gplearn_classifier(HYPERPARAMETERS["generations"], FUNCTIONS).fit(rows, labels).run_details_
    duration_s = time.perf_counter() - started_at
    print_evolution_row(
        "gplearn", duration_s, stats["average_length"], stats["average_fitness"], stats["best_fitness"][-1]
    )
    speedup = duration_s / max(run["seconds"] for run in emberwatch_runs)
    print(f"Emberwatch's slowest seed is {speedup:.0f} times as fast as gplearn")


def main() -> None:
    rows, labels = load_training_rows(sys.argv[1])
    forests = {
        "all functions": generate_trees(FUNCTIONS, rows, labels),
        "arithmetic": generate_trees(FUNCTIONS[:4], rows, labels),
    }
    emberwatch = measure_emberwatch(rows, labels, forests)
    compare_evaluation(rows, forests, emberwatch["forests"])
    compare_evolution(rows, labels, emberwatch["runs"])


if __name__ == "__main__":
    main()
