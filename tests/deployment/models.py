"""Small ONNX files, from ONNX's text format."""

import onnx


def saved(path, signature, nodes, rename=None, domain=None):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> model {signature} {{ {nodes} }}')
    model.opset_import.extend([onnx.helper.make_opsetid(domain, 1)] if domain else [])
    for each in (*model.graph.input, *model.graph.output):
        each.name = (rename or {}).get(each.name, each.name)
    for names in (names for node in model.graph.node for names in (node.input, node.output)):
        names[:] = [(rename or {}).get(name, name) for name in names]
    onnx.save(model, path)
    return path


def integers(name, *values):
    return f"{name} = Constant<value_ints = {list(values)}>() "


def pairs_model(path, **more):
    """It is valid where n is even."""
    nodes = integers("s", 0, -1, 2) + "y = Reshape(x, s)"
    return saved(path, "(float[batch, n] x) => (float[batch, ?, 2] y)", nodes, **more)
