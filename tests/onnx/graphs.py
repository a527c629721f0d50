"""Builds small ONNX models, and runs them in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """g.op("Conv", g.input, g.weight(4, 3, 1, 1), group=1) adds a node, and returns its output."""

    input = "pixels"

    def __init__(self, opset=20, shape=("batch", 3, 7, 9), seed=0):
        self.opset, self.shape, self.random = opset, shape, np.random.default_rng(seed)
        self.nodes, self.initializers = [], []
        self.prefix, self.subgraphs = "", 0

    def constant(self, values):
        array = np.asarray(values)
        name = f"{self.prefix}constant{len(self.initializers)}"
        self.initializers.append(
            numpy_helper.from_array(array.astype(np.float32) if array.dtype == np.float64 else array, name)
        )
        return name

    def weight(self, *shape):
        return self.constant(self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:])))

    def op(self, kind, *inputs, outputs=1, **attributes):
        """An input is a name, None for one that is left out, or else a constant's values."""
        names = [
            each if isinstance(each, str) else "" if each is None else self.constant(each) for each in inputs
        ]
        name = f"{self.prefix}{kind}{len(self.nodes)}"
        results = [f"{name}.{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(kind, names, results, name, **attributes))
        return results[0] if outputs == 1 else results

    def subgraph(self, build, inputs, outputs):
        """`build` takes a Graph and the inputs' names, and returns the outputs'. The lists have types."""
        self.subgraphs += 1
        inner = Graph(self.opset, seed=self.random)
        inner.prefix = f"{self.prefix}graph{self.subgraphs}/"
        names = [f"{inner.prefix}input{index}" for index in range(len(inputs))]
        given, results = (
            [helper.make_tensor_value_info(*each, None) for each in zip(values, elements, strict=True)]
            for values, elements in ((names, inputs), (build(inner, *names), outputs))
        )
        return helper.make_graph(inner.nodes, inner.prefix, given, results, inner.initializers)

    def batch_norm(self, x, channels, **attributes):
        variance = self.random.uniform(0.5, 2, channels)
        return self.op(
            "BatchNormalization", x, *(self.weight(channels) for _ in range(3)), variance, **attributes
        )

    def side_by_side(self, values):
        """One value that holds them all, since a dump has only a model's first output."""
        return self.op("Concat", *(self.op("Flatten", each) for each in values), axis=1)

    def model(self, *outputs, element=TensorProto.FLOAT):
        graph = helper.make_graph(
            self.nodes,
            "test",
            [helper.make_tensor_value_info(self.input, element, self.shape)],
            [helper.make_tensor_value_info(name, element, None) for name in outputs],
            self.initializers,
        )
        return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", self.opset)])


def runtime_output(model, *inputs):
    """The first output of a model or a file, an image at a time if its batch is fixed."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    given = session.get_inputs()
    feed = {
        each.name: values.astype(np.float32) if each.type == "tensor(float)" else values
        for each, values in zip(given, inputs, strict=True)
    }
    batch = given[0].shape[0]
    if not isinstance(batch, int):
        return session.run(None, feed)[0]
    copies = (
        {name: np.repeat(values[[i]], batch, axis=0) for name, values in feed.items()}
        for i in range(len(inputs[0]))
    )
    return np.stack([session.run(None, each)[0][0] for each in copies])
