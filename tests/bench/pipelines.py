"""Compares `replay` and `train` with pandas and XGBoost. Start-up time counts for Emberwatch, but not for Python."""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas
import xgboost
from common import create_temp_directory, measure_command, measure_min_duration_s

# Each is a column, and the time constant in seconds with which its rise above the baseline is smoothed.
RISE_FEATURES = [
    ("smoke", 5),
    ("smoke", 60),
    ("ionization_drop_pct", 5),
    ("co_ppm", 15),
    ("co_ppm", 60),
    ("tvoc_ppb", 10),
    ("eco2_ppm", 10),
]
BASELINE_TIME_CONSTANT_S = 7200
TEMPERATURE_WINDOWS_S = (10, 20, 60, 300)
STATE_THRESHOLDS = [0.3, 0.5, 0.85]
PAPER_HYPERPARAMETERS = {
    "n_estimators": 700,
    "learning_rate": 0.03,
    "subsample": 0.85,
    "colsample_bytree": 0.85,
    "min_child_weight": 5,
    "reg_alpha": 0.1,
    "reg_lambda": 2,
}


def read_corpus_index(corpus: Path) -> pandas.DataFrame:
    return pandas.read_csv(corpus / "index.csv")


def fit_xgboost(rows: pandas.DataFrame, **hyperparameters: float) -> xgboost.XGBClassifier:
    """`rows` is the output of `train --export-rows`."""
    features = rows.drop(columns=["fire", "weight"]).to_numpy("float32")
    return xgboost.XGBClassifier(max_depth=4, **hyperparameters).fit(features, rows.fire, sample_weight=rows.weight)


def compute_features(rows: pandas.DataFrame) -> np.ndarray:
    interval_s = np.median(np.diff(rows.index))
    rows["smoke"] = rows.pm2_5_ugm3 * 2.65e-4 if "pm2_5_ugm3" in rows else rows.get("obscuration_pct_ft", 0.0)
    features = np.zeros((len(rows), len(RISE_FEATURES) + len(TEMPERATURE_WINDOWS_S)), dtype="float32")
    for feature_index, (column, time_constant_s) in enumerate(RISE_FEATURES):
        if column in rows:
            smoothed = rows[column].ewm(com=time_constant_s / interval_s).mean()
            baseline = rows[column].ewm(com=BASELINE_TIME_CONSTANT_S / interval_s).mean()
            features[:, feature_index] = smoothed - baseline
    if "temperature_c" in rows:
        for feature_index, window_s in enumerate(TEMPERATURE_WINDOWS_S, len(RISE_FEATURES)):
            features[:, feature_index] = rows.temperature_c.diff(max(1, int(window_s / interval_s)))
    return np.nan_to_num(features).clip(0)


def replay_with_pandas(paths: list[Path], model: xgboost.XGBClassifier, resample_to_seconds: bool) -> list[str]:
    """Returns the state changes of each recording as CSV, like `replay --changes`.

    It has similar features and the same number of trees, but no sensor health checks, fixed limits or hysteresis.
    """
    outputs = []
    for path in paths:
        rows = pandas.read_csv(path, index_col="time_s").ffill()
        if resample_to_seconds:
            rows = rows.reindex(np.arange(rows.index[0], rows.index[-1] + 1), method="ffill")
        risk = model.get_booster().inplace_predict(compute_features(rows))
        states = pandas.DataFrame({"risk": risk, "state": np.digitize(risk, STATE_THRESHOLDS)}, rows.index)
        outputs.append(states[states.state.diff() != 0].to_csv())
    return outputs


def measure_replay_s(paths: list[Path]) -> float:
    return measure_min_duration_s(lambda: measure_command("replay", "--changes", *paths))


def compare_replay(corpus: Path, directory: Path) -> None:
    measure_command("train", corpus, "--export-rows", directory / "rows.csv")
    model = fit_xgboost(pandas.read_csv(directory / "rows.csv"), n_estimators=200, learning_rate=0.1)
    all_paths = [corpus / file for file in read_corpus_index(corpus).file]
    print(f"replay --changes of the whole corpus, on all cores: {measure_replay_s(all_paths):.3f} s")
    # pandas processes the files sequentially, so both sides are restricted to one core.
    all_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(all_cores)])
    model.get_booster().set_param("nthread", 1)
    for description, paths in (("the whole corpus", all_paths), ("one recording", all_paths[:1])):
        emberwatch_s = measure_replay_s(paths)
        print(f"replay --changes of {description}, on one core: {emberwatch_s:.3f} s")
        for sampling, resample_to_seconds in (("each second", True), ("only each reading", False)):
            pandas_s = measure_min_duration_s(partial(replay_with_pandas, paths, model, resample_to_seconds))
            ratio = pandas_s / emberwatch_s
            print(f"  pandas and XGBoost, classifying {sampling}: {pandas_s:.3f} s ({ratio:.1f} times)")
    os.sched_setaffinity(0, all_cores)


def measure_replay_scaling(directory: Path) -> None:
    for row_count in (300_000, 3_000_000):
        values = np.random.default_rng().random((row_count, 3)) + (21, 0, 4)
        rows = pandas.DataFrame(values, columns=["temperature_c", "co_ppm", "pm2_5_ugm3"])
        rows.round(2).to_csv(directory / "long.csv", index_label="time_s")
        for options in (["--changes"], []):
            result = measure_command("replay", *options, directory / "long.csv")
            print(
                f"replay {' '.join(options):9} of {row_count:7} rows: "
                f"{result.duration_s:.2f} s, {result.peak_resident_mib:.1f} MiB"
            )


def compare_training(corpus: Path, directory: Path) -> None:
    index = read_corpus_index(corpus)
    fires = index[index.kind != "everyday"]
    fires.assign(file=[corpus / file for file in fires.file]).to_csv(directory / "index.csv", index=False)
    train_arguments: list[str | Path] = ["train", directory, "--preset", "paper"]
    measure_command(*train_arguments, "--export-rows", directory / "rows.out")
    rows = pandas.read_csv(directory / "rows.out")
    emberwatch_s = measure_min_duration_s(lambda: measure_command(*train_arguments, "--out", directory / "model.onnx"))
    xgboost_s = measure_min_duration_s(lambda: fit_xgboost(rows, **PAPER_HYPERPARAMETERS))
    print(f"train --preset paper on the fires, {len(rows)} rows, from files to report: {emberwatch_s:.2f} s")
    print(f"  XGBoost, fitting only: {xgboost_s:.2f} s ({xgboost_s / emberwatch_s:.1f} times)")


def measure_model_commands(corpus: Path, directory: Path) -> None:
    index = read_corpus_index(corpus)
    background_path = corpus / index[index.kind == "everyday"].file.iloc[0]
    commands: list[list[str | Path]] = [
        ["train", corpus, "--out", directory / "default.onnx"],
        ["evaluate", corpus, "--cross-validate"],
        ["calibrate", background_path, "--out", directory / "calibrated.onnx"],
    ]
    for command in commands:
        result = measure_command(*command)
        print(f"{command[0]}: {result.duration_s:.1f} s, {result.peak_resident_mib:.0f} MiB")


def main() -> None:
    corpus = Path(sys.argv[1])
    with create_temp_directory() as directory:
        compare_replay(corpus, directory)
    with create_temp_directory() as directory:
        measure_replay_scaling(directory)
    with create_temp_directory() as directory:
        compare_training(corpus, directory)
    with create_temp_directory() as directory:
        measure_model_commands(corpus, directory)


if __name__ == "__main__":
    main()
