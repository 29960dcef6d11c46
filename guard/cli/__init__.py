"""One file a command. Each imports its work late, so that --help is quick."""

import os

# numpy reads this when it is imported. Our matrices are tiny, and after each product its other threads would
# spin on the cores that the models need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
