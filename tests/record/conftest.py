import sys

from job_kit import free_threaded_python, job, python  # noqa: F401

collect_ignore_glob = [] if sys.platform == "linux" else ["*"]
