"""Print a table of rejection rates. Exits with 1 if a cell misses its target."""

import argparse
import sys

from bench.fit_tests import columns, level, models, power, tails

STUDIES = {
    "level": level.of_designs,
    "tails": tails.of_moments,
    "columns": columns.of_many_columns,
    "models": models.of_models,
    "power": power.against_peers,
}

parser = argparse.ArgumentParser(prog="python -m bench.fit_tests", description=__doc__)
parser.add_argument("study", choices=STUDIES)
parser.add_argument("--runs", type=int, default=1000, help="data sets in a cell")
arguments = parser.parse_args()
sys.exit(0 if STUDIES[arguments.study](arguments.runs) else 1)
