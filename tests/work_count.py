"""Counts work in lines run on this thread, which unlike time is the same on a busy machine."""

import sys


def lines_run(work):
    count, previous = 0, sys.gettrace()

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(previous)
    return count
