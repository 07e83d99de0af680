"""The same trials on Dask's workers.

`crew` runs beside the run folder. On each worker it starts a `host`, which keeps one `player` process for the run.
"""
