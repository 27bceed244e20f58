"""Compares Emberwatch's tract operator with onnxruntime and XGBoost: one thread, the same synthetic trees and rows.

onnxruntime and XGBoost are called from Python. That overhead is significant for single rows and negligible for batches.
"""

import json
import subprocess
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxmltools
import onnxruntime
import xgboost
from common import EXAMPLES_DIRECTORY, create_temp_directory, measure_min_duration_s
from onnxmltools.convert.common.data_types import FloatTensorType

ROW_COUNT = 20_000
# Must match gateway/model/examples/inference.rs.
BATCH_SIZES = (1, 1000, ROW_COUNT)


def measure_emberwatch(onnx_bytes: bytes, rows: np.ndarray) -> Any:
    """Returns the JSON output of gateway/model/examples/inference.rs."""
    with create_temp_directory() as directory:
        (directory / "model.onnx").write_bytes(onnx_bytes)
        rows.tofile(directory / "rows")
        command = [str(EXAMPLES_DIRECTORY / "inference"), "model.onnx", "rows"]
        return json.loads(subprocess.check_output(command, cwd=directory))


def measure_batches_s(predict: Callable[[np.ndarray], object], batches: list[np.ndarray]) -> float:
    return measure_min_duration_s(lambda: [predict(batch) for batch in batches])


def compare_inference(tree_count: int, depth: int, feature_count: int) -> None:
    rng = np.random.default_rng(tree_count)
    training_rows, rows = rng.standard_normal((2, ROW_COUNT, feature_count), dtype=np.float32)
    labels = np.sin(training_rows).dot(rng.standard_normal(feature_count)) + rng.standard_normal(ROW_COUNT) > 0
    model = xgboost.XGBClassifier(n_estimators=tree_count, max_depth=depth, learning_rate=0.03)
    model.fit(training_rows, labels)
    input_types = [("x", FloatTensorType([None, feature_count]))]
    onnx_bytes = onnxmltools.convert_xgboost(model, initial_types=input_types).SerializeToString()

    booster = model.get_booster()
    booster.set_param("nthread", 1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(onnx_bytes, options)
    predictors: dict[str, Callable[[np.ndarray], object]] = {
        "onnxruntime": lambda batch: session.run(["probabilities"], {"x": batch}),
        "XGBoost": booster.inplace_predict,
    }
    emberwatch = measure_emberwatch(onnx_bytes, rows)

    max_error = np.abs(booster.inplace_predict(rows) - emberwatch["scores"]).max()
    print(
        f"{tree_count} trees of depth {depth} on {feature_count} features; "
        f"maximum difference from XGBoost {max_error:.1e}. µs/row:"
    )
    for batch_size, emberwatch_s in zip(BATCH_SIZES, emberwatch["seconds"], strict=True):
        batches = np.split(rows, ROW_COUNT // batch_size)
        line = f"  batches of {batch_size:5}: Emberwatch {1e6 * emberwatch_s / ROW_COUNT:5.2f}"
        for name, predict in predictors.items():
            duration_s = measure_batches_s(predict, batches)
            line += f"  {name} {1e6 * duration_s / ROW_COUNT:6.2f} ({duration_s / emberwatch_s:4.1f} times)"
        print(line)


def main() -> None:
    compare_inference(tree_count=700, depth=4, feature_count=68)
    compare_inference(tree_count=200, depth=4, feature_count=11)
    compare_inference(tree_count=300, depth=8, feature_count=30)


if __name__ == "__main__":
    main()
