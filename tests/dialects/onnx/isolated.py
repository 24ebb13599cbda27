"""Runs a model with ONNX Runtime in a process of its own, since a bad size can end the process or spoil its memory."""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import contextmanager

CRASH = "ONNX Runtime ended the process"


@contextmanager
def isolated_runtime():
    """Gives a function from a model and its feeds to the dtype and shape of each output, or to the text of an error."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-P", __file__], **pipes) as server:

        def run(model, feeds):
            pickle.dump((model.SerializeToString(), feeds), server.stdin)
            server.stdin.flush()
            return pickle.load(server.stdout)

        yield run


def _answer(model, feeds):
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
        results = session.run(None, feeds)
    except Exception as error:
        return str(error)
    return [None if each is None else (each.dtype.name, each.shape) for each in results]


def _serve():
    """Fork for each request, from a process that has already paid for ONNX Runtime's start."""
    _answer(b"", {})
    while sys.stdin.buffer.peek(1):
        request, (reading, writing) = pickle.load(sys.stdin.buffer), os.pipe()
        if not (child := os.fork()):
            signal.alarm(10)
            os.dup2(2, 1)
            os.write(writing, pickle.dumps(_answer(*request)))
            os._exit(0)
        os.close(writing)
        with open(reading, "rb") as pipe:
            sys.stdout.buffer.write(pipe.read() or pickle.dumps(CRASH))
        sys.stdout.buffer.flush()
        os.waitpid(child, 0)


if __name__ == "__main__":
    _serve()
