"""The process that evaluates queries on the triples sent with them. It holds none of its own."""

import os
import socket
import sys

import pyoxigraph as ox

from triplescope.grounding.sources.worker import query_worker

if __name__ == "__main__":
    query_worker.fork_for_each_connection(ox.Store(), socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
