"""The output of nccl-tests, and the prediction beside it."""

DEFAULT_SOLVER = "fluid"
