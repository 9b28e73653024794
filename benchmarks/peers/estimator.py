"""`fit` of scikit-learn's BernoulliRBM or of dbn's RBM, with default parameters, in float32."""

import json
import os
import time

from data_files import Floats, load
from sklearn.neural_network import BernoulliRBM
from threadpoolctl import threadpool_limits
from timing import peer_parser, thread_counts

from dbncli.sklearn import RBM

SKLEARN_ROWS = 2_000  # its time is in proportion to the rows, and these take it under a second


def time_fit(estimator: type, rows: Floats, threads: int) -> dict[str, float]:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    model = estimator(n_iter=3, random_state=0)
    with threadpool_limits(threads, user_api="blas"):
        start = time.perf_counter()
        model.fit(rows)
        rate = model.n_iter * len(rows) / (time.perf_counter() - start)
    score = BernoulliRBM.score_samples(model, (rows[:SKLEARN_ROWS] > 0.5) * 1.0).mean()
    return {"rows_per_second": rate, "threads": threads, "pseudo_likelihood": float(score)}


if __name__ == "__main__":
    parser = peer_parser(__doc__)
    parser.add_argument("library", choices=["dbn", "sklearn"])
    options = parser.parse_args()
    rows = load(options.data).rows
    if options.library == "dbn":
        fits = [time_fit(RBM, rows, options.threads)]
    else:
        counts = thread_counts(options.threads)
        fits = [time_fit(BernoulliRBM, rows[:SKLEARN_ROWS], count) for count in counts]
    print(json.dumps(max(fits, key=lambda fit: fit["rows_per_second"])))
