"""Run a screen, and wait to be killed once half of its calls are done: LINKS STRUCTURES OUT.

It first prints how long each of those calls took.
"""

import json
import signal
import sys

import foldlink
from foldlink.v1.job_pb2 import JOB_STATE_SUCCEEDED


def finished_calls(job):
    return {one.title: one.seconds for one in job.stages if one.state == JOB_STATE_SUCCEEDED}


def stop_halfway(job):
    finished = finished_calls(job)
    if len(finished) >= max(len(job.stages) / 2, 2):
        print(json.dumps(finished), flush=True)
        while True:
            signal.pause()


if __name__ == "__main__":
    links, structures, output = sys.argv[1:]
    foldlink.screen(crosslinks=links, structures=structures, output=output, watch=stop_halfway)
