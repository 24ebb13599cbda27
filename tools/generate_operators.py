"""Write shapez3/frontends/onnx/operators.jsonl from the installed `onnx` and ONNX Runtime.

`signatures.py`, beside it, describes the format. What ONNX Runtime does not list is found by loading small models.
"""

import json
import re
from collections import defaultdict
from pathlib import Path

import onnx
import onnxruntime
from onnx import helper
from onnxruntime.capi._pybind_state import get_all_operator_schema, get_all_opkernel_def

from shapez3.frontends.onnx.own_ops import qualified
from shapez3.frontends.onnx.signatures import ELEMENT_CODES, ELEMENT_TYPES, TABLE

DOMAINS = ("", "ai.onnx.ml", "com.microsoft", "com.microsoft.nchwc")
# ONNX Runtime limits their versions, and writes them into the files that it saves.
OTHER_DOMAINS = (
    "ai.onnx.preview", "ai.onnx.preview.training", "ai.onnx.training",
    "com.microsoft.experimental", "com.ms.internal.nhwc", "org.pytorch.aten",
)  # fmt: skip
UNBOUNDED = 2**31 - 1
LABELS = {onnx.TensorProto.DataType.Name(code).lower(): label for code, label in ELEMENT_TYPES.items()}
OPTIONS = ("single", "optional", "variadic")
PLACEHOLDERS = {"INT": 1, "INTS": [1], "FLOAT": 1.0, "FLOATS": [1.0], "STRING": "a", "STRINGS": ["a"]}


def label_of(type_string):
    """`seq(tensor(float))` is `seq(f32)`."""
    bare = re.sub(r"\btensor\((\w+)\)", r"\1", type_string.replace(" ", ""))
    return re.sub(r"\w+", lambda word: LABELS.get(word[0], word[0]), bare)


def labels_of(type_strings):
    return sorted(map(label_of, type_strings))


def parameter_of(formal):
    """The two packages spell the same fields differently."""
    is_spec = isinstance(formal, onnx.defs.OpSchema.FormalParameter)
    variable, is_alike = (formal.type_str, formal.is_homogeneous) if is_spec else (formal.typeStr, formal.isHomogeneous)
    option = OPTIONS[int(formal.option)]
    return [formal.name, variable, "mixed" if option == "variadic" and not is_alike else option]


def signature_of(schema):
    return {
        "since": schema.since_version,
        "inputs": [parameter_of(each) for each in schema.inputs],
        "outputs": [parameter_of(each) for each in schema.outputs],
        "counts": [schema.min_input, schema.max_input, schema.min_output, schema.max_output],
        "types": {parameter_of(each)[1]: labels_of(each.types) for each in (*schema.inputs, *schema.outputs)},
        "attributes": {
            name: onnx.AttributeProto.AttributeType.Name(int(each.type))
            for name, each in sorted(schema.attributes.items())
        },
        "required": sorted(name for name, each in schema.attributes.items() if each.required),
    }


def kernels_of(kernels, since):
    """A kernel with no last version serves only the version that it starts at."""
    found = [
        {variable: labels_of(types) for variable, types in sorted(each.type_constraints.items())}
        for each in kernels
        if each.version_range[0] == since or each.version_range[0] < since <= each.version_range[1] < UNBOUNDED
    ]
    return sorted(found, key=str)


def load_error(nodes, inputs, outputs, opsets):
    """Why ONNX Runtime refuses a model whose inputs have these types and no shapes; empty if it loads."""
    graph = helper.make_graph(
        nodes,
        "probe",
        [helper.make_tensor_value_info(name, ELEMENT_CODES[label], None) for name, label in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
    )
    imports = [helper.make_opsetid(*each) for each in ({"": 21} | opsets).items()]
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    model = helper.make_model(graph, opset_imports=imports, ir_version=10)
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:
        return str(error)
    return ""


def probe(domain, op_type, signature, opset, first="f32", **attributes):
    """Load the least node that has this signature, with `first` as the type of its first input where it can be."""
    inputs, outputs = {}, [f"y{n}" for n in range(max(signature["counts"][2], 1))]
    for n, (_, variable, _) in enumerate(signature["inputs"][: signature["counts"][0]]):
        allowed = signature["types"][variable]
        inputs[f"x{n}"] = next(
            (each for each in (first, "f32", "i64", *allowed) if each in allowed and each in ELEMENT_CODES), "f32"
        )
    kinds = {name: signature["attributes"][name] for name in signature["required"]}
    attributes |= {name: PLACEHOLDERS[kind] for name, kind in kinds.items() if kind in PLACEHOLDERS}
    node = helper.make_node(op_type, inputs, outputs, domain=domain, **attributes)
    return load_error([node], inputs, outputs, {domain: opset})


def takes_any_attribute(domain, op_type, signature):
    """The checker reads attributes before types, so any other outcome means that it let the attribute pass."""
    if signature["deprecated"]:
        return False
    error = probe(domain, op_type, signature, signature["since"], first="string", no_such_attribute=1)
    return not re.search("Unrecognized attribute|input size|output size", error)


def expansions(domain, op_type, signature, opsets, labels):
    """For each of these types of the first input that has no kernel, the opsets at which the op loads all the same."""
    variable = signature["inputs"][0][1]
    served = {label for kernel in signature["kernels"] for label in kernel.get(variable, labels)}
    found = {
        label: [opset for opset in opsets if not probe(domain, op_type, signature, opset, label)]
        for label in labels
        if label in signature["types"][variable] and label not in served
    }
    return {label: loaded for label, loaded in found.items() if loaded}


def newest_loaded(domain):
    node, version = helper.make_node("Identity", ["x"], ["y"]), 1
    while not load_error([node], {"x": "f32"}, ["y"], {domain: version + 1}):
        assert version < 100, f"nothing limits `{domain}`"
        version += 1
    return version


def operators(newest):
    """The versions of each op, oldest first."""
    spec, runtime = (
        {(each.domain, each.name, each.since_version): each for each in schemas if each.domain in DOMAINS}
        for schemas in (onnx.defs.get_all_schemas_with_history(), get_all_operator_schema())
    )
    kernels, found = defaultdict(list), defaultdict(list)
    for each in get_all_opkernel_def():
        if each.provider == "CPUExecutionProvider":
            kernels[each.domain, each.op_name].append(each)
    keys = sorted(spec.keys() | runtime.keys())
    for key, following in zip(keys, [*keys[1:], ()]):
        domain, op_type, since = key
        schemas = {"any": spec.get(key) or runtime[key], "onnxruntime": runtime.get(key) or spec[key]}
        signature = signature_of(schemas["any"])
        signature["deprecated"] = [name for name, schema in schemas.items() if schema.deprecated]
        signature["kernels"] = kernels_of(kernels[domain, op_type], since)
        if key in spec:
            signature["is_function"] = spec[key].has_function or spec[key].has_context_dependent_function
        if key in runtime:
            signature["takes_any_attribute"] = takes_any_attribute(domain, op_type, signature)
            opsets = range(since, following[2] if following[:2] == key[:2] else newest[domain] + 1)
            # ONNX publishes its functions' bodies, so only their commonest types are worth a place in the table.
            if signature.get("is_function"):
                signature["expands"] = expansions(domain, op_type, signature, opsets, ["f16", "f32"])
            elif key not in spec and signature["kernels"] and signature["inputs"]:
                signature["expands"] = expansions(domain, op_type, signature, opsets, ["f32", "f64", "bf16"])
        found[qualified(domain, op_type)].append({field: value for field, value in signature.items() if value})
    return found


def table():
    onnxruntime.set_default_logger_severity(4)
    loaded = {domain: newest_loaded(domain) for domain in (*DOMAINS, *OTHER_DOMAINS)}
    published = {domain: high for domain, (_, high) in onnx.defs.C.schema_version_map().items() if domain in DOMAINS}
    found, type_sets = operators(loaded), {}
    for signature in (each for versions in found.values() for each in versions):
        for constraints in (signature.get("types", {}), *signature.get("kernels", ())):
            for variable, labels in constraints.items():
                constraints[variable] = type_sets.setdefault(" ".join(labels), len(type_sets))
    header = {
        "onnx": onnx.__version__,
        "onnxruntime": onnxruntime.__version__,
        "newest": {"onnxruntime": loaded, "any": loaded | published},
        "type_sets": list(type_sets),
    }
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in (header, *found.items()))


if __name__ == "__main__":
    Path(TABLE).write_text(table(), encoding="ascii", newline="\n")
