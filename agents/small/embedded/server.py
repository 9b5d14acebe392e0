"""Serves a GGUF on loopback until standard input closes. The arguments are FILE, PORT and CONTEXT_TOKENS."""

import os
import sys
import threading

import xllamacpp
from setproctitle import setproctitle

from blackboard.lifeline import exit_with

if __name__ == "__main__":
    params = xllamacpp.CommonParams()
    params.model.path, params.port = sys.argv[1], int(sys.argv[2])
    setproctitle("pizarra local model")
    exit_with(0)
    params.hostnames = ["127.0.0.1"]
    params.n_ctx, params.n_parallel = int(sys.argv[3]), 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = min(cores, 8)
    params.sampling.temp = 0
    # On a CPU, thinking would take minutes a turn.
    params.default_template_kwargs = {"enable_thinking": "false"}
    server = xllamacpp.Server(params)
    threading.Event().wait()
