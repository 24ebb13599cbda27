"""Programs made of plain functions, for testing the engine and the rules without a file."""

from shapez3.trace.program import Assumption, Dim


class FunctionProgram:
    """`body(**sizes)` walks the graph. Each dim is `(low, high)`, with None for no upper limit."""

    file = "<test>"
    notices = ignored = ()
    fix_style = "yaml"
    confirm = None

    def __init__(self, body, assume=None, **dims):
        self.body, self.assume, self.pinned, self.names = body, assume, {}, {}
        self.dims = [limits if isinstance(limits, Dim) else Dim(name, *limits) for name, limits in dims.items()]

    def is_exported(self, location):
        return False

    def with_inputs(self, inputs):
        return None

    def derived(self, sizes):
        return {}

    def assumptions(self, sizes):
        return [Assumption(self.assume(**sizes), "assumed")] if self.assume else []

    def run(self, sizes):
        self.body(**sizes)
