"""What runs the steps: Spark, Dask, or this process. Nothing here knows about clustering."""
