"""A Dask cluster for tests."""

import logging

from distributed import LocalCluster


def two_workers(folder):
    """Two processes on this machine, with no dashboard and no log."""
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=folder,
        silence_logs=logging.CRITICAL,
    )
