"""`fit` of scikit-learn's BernoulliRBM or of dbn's RBM, with default parameters, in float32."""

import argparse
import json
import os
import time
from pathlib import Path

from sklearn.neural_network import BernoulliRBM
from threadpoolctl import threadpool_limits
from timing import load_rows

from dbncli.sklearn import RBM

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("library", choices=["dbn", "sklearn"])
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    rows = load_rows(options.data)
    model = (RBM if options.library == "dbn" else BernoulliRBM)(n_iter=3, random_state=0)
    with threadpool_limits(options.threads, user_api="blas"):
        start = time.perf_counter()
        model.fit(rows)
        rate = model.n_iter * len(rows) / (time.perf_counter() - start)
    score = BernoulliRBM.score_samples(model, (rows > 0.5) * 1.0).mean()
    print(json.dumps({"rows_per_second": rate, "pseudo_likelihood": float(score)}))
