"""What each code of a finding or a warning means, for tools that describe a rule apart from its results."""

_REFUTATIONS = {
    "broadcast": "Two sizes are neither equal nor 1.",
    "inner einsum batch": "Sizes that a product pairs with each other differ.",
    "concat stack": "The pieces differ on another axis, or in rank.",
    "reshape rearrange divisible squeeze": "The elements do not fit the new shape.",
    "view": "A view needs the elements to lie in another order in memory.",
    "in-place": "An op writes to a tensor that cannot take the result, or that autograd does not let be changed.",
    "raises": "The model's Python code raises an exception.",
    "annotation": "A jaxtyping annotation does not hold.",
    "split pieces": "An axis cannot be cut into the pieces that are asked for.",
    "index topk slice": "An index, a count or a slice lies outside its axis, or a step is not allowed.",
    "index-shape block-table": "Indices, updates or a block table do not fit the tensor.",
    "window": "A kernel is larger than its padded input, or its size, stride or dilation is not positive.",
    "channels groups bias layout": "The input, the weight, the groups, the bias or the layout do not agree.",
    "pad": "A pad is too wide for its mode, or crops too much.",
    "resize": "A resize has no valid result.",
    "heads": "Heads do not divide the hidden size or each other.",
    "cache": "The key and value caches do not fit.",
    "gates state": "A recurrent cell's weights or states do not fit.",
    "sequence-length": "A sequence's length lies outside its steps.",
    "norm single-value": "A norm's weights do not fit, or it has only one value to normalise.",
    "target classes": "A loss's target or class weights do not fit its input.",
    "gradient": "A gradient lacks the shape of the forward result.",
    "quantisation": "Scales do not fit their groups.",
    "rank axis scalar shape": "An operand lacks an axis, or has another shape than the op takes.",
    "dtype": "An operand's dtype is not allowed, or two have no common one.",
    "no-kernel": "ONNX Runtime on the CPU has no kernel for this form of the op.",
    "opset": "The model's opset is missing or not supported, or lacks this op or this form of it.",
    "not-loaded": "ONNX Runtime refuses to load the model.",
    "declared-type": "A type that the ONNX file declares is contradicted.",
    "frozen-size": "The ONNX file declares as fixed a size that varies.",
    "shared-buffer": "The declared shapes let ONNX Runtime give one buffer to tensors whose sizes differ.",
    "empty": "The op takes no empty tensor there.",
    "negative-size": "A size would be negative.",
    "argument attribute range": "An argument, an attribute or a step has a value that the op refuses.",
    "division": "A size is divided by 0, or an exact division leaves a remainder.",
    "repeat loop-shape scan-length": "A loop's count, state or inputs do not fit.",
    "empty-range value-count": "An input's `values` are empty, or its `value` does not fill its shape.",
    "requires": "A condition of a declared op, or of a stage's contract, does not hold.",
    "output assert": "A declared output or an assert does not hold.",
}
_UNKNOWNS = {
    "unknown-op": "An ONNX op has no rule.",
    "not-followed": "A rank, a constant or a loop could not be followed.",
    "float-scale": "A size depends on how floats round.",
    "undecided": "The solver could not finish.",
    "timeout": "The time limit passed.",
    "unknown-cost": "There is no count of an op's cost.",
}
_WARNINGS = {
    "broadcast-both": "A broadcast stretches both operands.",
    "broadcast-by-one": "A broadcast holds only because a size that varies is 1.",
    "loss-broadcast": "A loss's input and target differ in shape, and are broadcast.",
    "overflow": "A size, an element count or a byte count can pass 2**63 - 1.",
    "undeclared-dim": "An input's dim is not under `dims`.",
    "unused-dim": "No input has a declared dim.",
    "unused-op": "No node has a declared op.",
    "no-graph": "The spec has no graph, so no op is checked.",
    "unused-block": "A block is never called, so it is not checked.",
    "declared-shape": "A shape that the ONNX file declares is contradicted.",
    "fixed-input-size": "The contract changes a size that the ONNX file fixes.",
    "runtime-only": "ONNX Runtime allows this form, and the ONNX spec does not.",
    "external-data": "A file of weights was not copied beside the new model.",
    "narrowed-shapes": "The stored shapes are proved only for some of the inputs that the file accepts.",
    "not-written": "There were no shapes to store.",
}
_MEND = "The message names the node and the sizes. Mend the graph there, or allow only the sizes that work."
_REMEDIES = (
    (_REFUTATIONS, _MEND),
    (_UNKNOWNS, "There is no verdict. The message says what would settle it."),
    (_WARNINGS, "The verdict stands. If this is meant, silence it with `--ignore`, or under `ignore:` in the file."),
    ({"input": "A file or an option cannot be read."}, "Correct it at the place that is marked."),
    ({"internal replay": "This is a fault in shapez3."}, "It says nothing about the model. Please report it."),
)
EXPLANATIONS = {
    code: (summary, remedy) for table, remedy in _REMEDIES for codes, summary in table.items() for code in codes.split()
}


def explanation(code: str) -> tuple[str, str]:
    """What a code means, and what to do about it. An op that a user registers brings codes of its own."""
    return EXPLANATIONS.get(code, (f"An op's condition `{code}` does not hold.", _MEND))
