"""Two threads that share the GIL, a third that does not need it, and a child of each kind."""

import hashlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from marks import LINES, costs, tell


def tokenize() -> None:
    with costs():
        sum(number % 3 for number in range(12_000_000))


def augment() -> None:
    with costs():
        sum(number % 5 for number in range(6_000_000))


def checksum() -> None:
    with costs():
        hashlib.pbkdf2_hmac("sha512", b"a", b"b", 1_200_000)


def in_child(is_forked: bool) -> dict[int, dict[str, float]]:
    if is_forked:
        with costs():
            sum(number % 7 for number in range(12_000_000))
    else:
        with costs():
            sum(number % 11 for number in range(12_000_000))
    return LINES


if __name__ == "__main__":
    with ThreadPoolExecutor(3) as threads:
        for work in (tokenize, augment, checksum):
            threads.submit(work)
    for method in ("fork", "spawn"):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as child:
            LINES.update(child.submit(in_child, method == "fork").result())
    tell()
