"""Linear and integer programmes, solved by HiGHS within bounds on their size and time."""

from __future__ import annotations

import numpy as np
from highspy import Highs, HighsModelStatus, MatrixFormat, ObjSense, SolutionStatus
from scipy import sparse

# The most unknowns that a programme may have, if they are fractions and if they are whole.
MOST_UNKNOWNS = {False: 2_000_000, True: 5000}
MOST_NODES = 200  # of branch and bound. Unlike the time, it gives the same answer on any machine.
SECONDS, SECONDS_PER_UNKNOWN = 5, 1e-4


def optimum(
    cost: np.ndarray,
    matrix: sparse.csc_array,
    ceilings: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    *,
    whole: bool,
) -> np.ndarray | None:
    """The cheapest x from `low` to `high` for which `matrix @ x` stays within `ceilings`.

    A `whole` one may be only the best that was found within the bounds. It is None if none was.
    SciPy's `milp` has the same solver, but doubles its time with loops over the columns.
    """
    if (unknowns := np.count_nonzero(low < high)) > MOST_UNKNOWNS[whole]:
        return None
    solver, (rows, columns) = Highs(), matrix.shape
    for option, value in (
        ("output_flag", False),
        ("threads", 1),
        ("presolve", "on" if whole else "off"),
        ("mip_max_nodes", MOST_NODES),
        ("time_limit", float(SECONDS + SECONDS_PER_UNKNOWN * unknowns)),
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
    feasible = solver.getInfo().primal_solution_status == SolutionStatus.kSolutionStatusFeasible
    if solver.getModelStatus() == HighsModelStatus.kOptimal or (whole and feasible):
        return np.array(solver.getSolution().col_value)
    return None


def greedy(matrix: sparse.csc_array, ceilings: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Pick the columns of `order` in turn, but for those that would raise a row over its ceiling.

    It stands in for `optimum`, in a time that grows only with the number of entries.
    """
    room, picked = ceilings.tolist(), np.zeros(matrix.shape[1], bool)
    starts, rows, values = matrix.indptr.tolist(), matrix.indices.tolist(), matrix.data.tolist()
    for column in order.tolist():
        entries = range(starts[column], starts[column + 1])
        if all(values[n] <= max(room[rows[n]], 0) for n in entries):
            picked[column] = True
            for n in entries:
                room[rows[n]] -= values[n]
    return picked
