"""A reader of Riegeli record files, the container of EnvLogger's logs.

Riegeli's own Python package has to be built with Bazel, and `envlogger` installs on few platforms.
Everything here raises `ValueError` on a file that is damaged, and knows nothing of episodes.
"""
