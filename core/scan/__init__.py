"""A whole watchlist, a series to a Dask task."""
