"""The pytest plugin: one module a feature, each listed in `plugin.FEATURES`.

These modules load in every pytest run, so at import they load nothing but pytest and `stash.py`.
The work is done in `engine`, which they import once a test needs it. Only pytest's public API is
used, and annotations that an older pytest lacks are quoted, so that it still starts.
What must cross from an xdist worker travels as an attribute of a test's report.
"""
