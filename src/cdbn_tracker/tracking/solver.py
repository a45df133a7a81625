"""Linear and integer programmes, solved by HiGHS."""

from __future__ import annotations

import numpy as np
from highspy import Highs, HighsModelStatus, MatrixFormat, ObjSense
from scipy import sparse


def optimum(
    cost: np.ndarray,
    matrix: sparse.csc_array,
    ceilings: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    *,
    whole: bool,
) -> np.ndarray:
    """The cheapest x from `low` to `high` for which `matrix @ x` stays within `ceilings`.

    SciPy's `milp` has the same solver, but doubles its time with loops over the columns.
    """
    solver, (rows, columns) = Highs(), matrix.shape
    for option, value in (
        ("output_flag", False),
        ("threads", 1),
        ("presolve", "on" if whole else "off"),
    ):
        solver.setOptionValue(option, value)
    sizes = columns, rows, matrix.nnz, int(MatrixFormat.kColwise), int(ObjSense.kMinimize), 0.0
    bounds = low, high, np.full(rows, -np.inf), ceilings
    entries = matrix.indptr, matrix.indices, matrix.data
    solver.passModel(*sizes, cost, *bounds, *entries, np.full(columns, whole))
    # HiGHS keeps one number of threads for each calling thread, whoever has set it.
    Highs.resetGlobalScheduler(True)
    solver.run()
    Highs.resetGlobalScheduler(True)
    if solver.getModelStatus() != HighsModelStatus.kOptimal:
        raise RuntimeError(f"The links have no solution: {solver.getModelStatus().name}.")
    return np.array(solver.getSolution().col_value)
