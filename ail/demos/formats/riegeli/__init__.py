"""A reader of Riegeli record files, the container of EnvLogger's logs.

Riegeli's own Python package has to be built with Bazel, and `envlogger` installs on few platforms.
A damaged file can raise any error here, but never takes unbounded time or memory.
"""
