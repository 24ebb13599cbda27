"""A first loop for a decoder, and a first pipeline for a folder of models as Optimum exports it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path

from shapez3.contract.names import identifier
from shapez3.contract.template import scalar
from shapez3.dialects.onnx.proto import Declared
from shapez3.frontends.onnx.body import OnnxBody, read_body
from shapez3.frontends.onnx.decoders import Decoder, Known, is_decoder
from shapez3.frontends.onnx.model import Model
from shapez3.frontends.onnx.model_inputs import FileInputs
from shapez3.trace.diagnostics import InputError, Location

Naming = Callable[[str], str]  # from a model's path to what the contract writes for it

_BY_HAND = "give `init` one .onnx file, or write the pipeline by hand"
_DECODERS = (("decoder_model_merged",), ("decoder_model", "decoder_with_past_model"), ("model",))


class Export(ABC):
    def __init__(self, *models: Model) -> None:
        self.models = models
        self.dims: dict[str, None] = {}  # that its lines use, in order

    @property
    def files_read(self) -> list[Path]:
        return [file for each in self.models for file in OnnxBody(each).files_read]

    @abstractmethod
    def sections(self, naming: Naming, known: Known) -> tuple[list[str], list[str]]:
        """The lines that go before `dims`, and those that go after."""

    @property
    def has_open_sizes(self) -> bool:
        """Whether the files leave sizes open that the graph is likely to fix."""
        return False

    def _inputs(self, model: Model, known: Known, batch: str = "batch", given: Iterable[str] = ()) -> list[str]:
        """The inputs of a model, but for those `given`, as inputs of the pipeline."""
        shapes, lines = FileInputs(model.inputs, model.file).shapes, []
        for each in (each for each in model.inputs if each.name not in given):
            if each.name not in shapes or each.dtype is None:
                raise InputError(f"the input `{each.name}` has no declared shape", model.location, _BY_HAND)
            sizes = [size if axis or size.isdecimal() else batch for axis, size in enumerate(shapes[each.name])]
            self.dims |= dict.fromkeys(size for size in sizes if size.isidentifier())
            fields = [f"shape: [{', '.join(sizes)}]", f"dtype: {each.dtype.label}"]
            if "mask" in each.name and each.dtype.is_discrete:
                fields.append("value: 1")
            elif identifier(each.name) in known.values:
                fields.append(f"values: {known.values[identifier(each.name)]}")
            lines.append(f"  {identifier(each.name)}: {{{', '.join(fields)}}}")
        return lines


class Generation(Export):
    def __init__(self, first: Model, later: Model) -> None:
        super().__init__(first, later)
        self._decoder = Decoder(first, later)

    def sections(self, naming: Naming, known: Known) -> tuple[list[str], list[str]]:
        paths = [naming(each.file) for each in self.models]
        self._decoder.dims.clear()
        lines = self._decoder.lines(paths, known)
        self.dims = self._decoder.dims
        return [f"model: {scalar(paths[0])}  # relative to this file"], lines

    @property
    def has_open_sizes(self) -> bool:
        return bool(self._decoder.open_sizes)


class _Translation(Export):
    """An encoder, and a decoder that attends to what it gives."""

    def sections(self, naming: Naming, known: Known) -> tuple[list[str], list[str]]:
        encoder, first, later = self.models
        own = Known(
            known.sizes, {name.removeprefix("decode/"): each for name, each in known.values.items() if "/" in name}
        )
        generation = Generation(first, later)
        model, loop = generation.sections(naming, own)
        inputs = self._inputs(encoder, known)
        self.dims |= {name: None for name in generation.dims if name in ("batch", "prompt", "steps")}
        sources = {f"encoder_{each.name}": identifier(each.name) for each in encoder.inputs if "mask" in each.name}
        sources["encoder_hidden_states"] = "encoded"
        operands = ", ".join(f"{each.name}={sources[each.name]}" for each in first.inputs if each.name in sources)
        models = ["models:  # relative to this file", f"  encode: {scalar(naming(encoder.file))}", "  decode:"]
        models += [f"    {line}" for line in (model[0].partition("  #")[0], *loop)]
        graph = [f"  encoded: {_call('encode', encoder)}", f"  logits: decode({operands}).{_first_output(first)}"]
        return models, ["inputs:", *inputs, "", "graph:", *graph]


class _Diffusion(Export):
    """Text to image, with classifier-free guidance."""

    def sections(self, naming: Naming, known: Known) -> tuple[list[str], list[str]]:
        denoiser, decoder, *encoders = self.models
        names = ["denoise", "decode", "encode_text", "encode_text_2"]
        models = [f"  {name}: {scalar(naming(each.file))}" for name, each in zip(names, self.models)]
        sample = _named(denoiser, "sample")
        if not (sample.shape and len(sample.shape) == 4 and sample.dtype):
            raise InputError("its `sample` is not declared as a batch of images", denoiser.location, _BY_HAND)
        free = zip(("batch", "channels", "latent_height", "latent_width"), sample.shape)
        sizes = [str(size) if isinstance(size, int) else name for name, size in free]
        self.dims |= dict.fromkeys(("batch", *(size for size in sizes if size.isidentifier()), "steps"))
        given = ("sample", "timestep", _named(denoiser, "encoder_hidden_states").name)
        inputs = [f"  noise: {{shape: [batch, {', '.join(sizes[1:])}], dtype: {sample.dtype.label}}}"]
        inputs += self._inputs(encoders[0], known, "2 * batch") + self._inputs(denoiser, known, "2 * batch", given)
        others = [identifier(each.name) for each in denoiser.inputs if each.name not in given]
        context = ", ".join(["encoder_hidden_states", *others])
        keywords = ", ".join(f"{name}={name}" for name in context.split(", "))
        texts = [_call(name, each, encoders[0], "last_hidden_state") for name, each in zip(names[2:], encoders)]
        text = f"concat([{', '.join(texts)}], axis=-1)" if texts[1:] else texts[0]
        denoised = f"denoise(sample=concat([latent, latent], axis=0), timestep=t, {keywords})"
        return ["models:  # relative to this file", *models], [
            "inputs:  # for guidance, each prompt comes with an empty one",
            *inputs,
            "",
            "blocks:",
            "  step:",
            f"    args: [latent, {context}]",
            "    index: t",
            "    graph:",
            f"      both: {denoised}.{_first_output(denoiser)}",
            "      plain, prompted: chunk(both, 2, axis=0)",
            "    returns: latent - plain - 7.5 * (prompted - plain)",
            "",
            "graph:",
            f"  encoder_hidden_states: {text}",
            f"  latent: repeat(step, steps, noise, {context})",
            f"  image: decode(latent).{_first_output(decoder)}",
        ]


def _named(model: Model, name: str) -> Declared:
    for each in model.inputs:
        if each.name == name:
            return each
    raise InputError(f"the model has no input `{name}`", model.location, _BY_HAND)


def _first_output(model: Model, preferred: str = "") -> str:
    names = [each.name for each in model.proto.graph.output]
    if not names:
        raise InputError("the model has no outputs", model.location, _BY_HAND)
    return identifier(preferred if preferred in names else names[0])


def _call(name: str, model: Model, like: Model | None = None, output: str = "") -> str:
    """On the pipeline's inputs, which are declared as those of `like`."""
    dtypes = {each.name: each.dtype for each in (like or model).inputs}
    operands = [
        identifier(each.name) if dtypes.get(each.name) is each.dtype else f"cast({identifier(each.name)}, {each.dtype})"
        for each in model.inputs
    ]
    return f"{name}({', '.join(operands)}).{_first_output(model, output)}"


def export_in(folder: Path) -> Export:
    for root in (folder, folder / "onnx"):
        if (export := _export_at(root)) is not None:
            return export
    hint = f"it is searched for a decoder with a cache, an encoder with one, or a `unet` with its parts; {_BY_HAND}"
    raise InputError("the folder holds no export that is known", Location(str(folder)), hint)


def _export_at(root: Path) -> Export | None:
    def models(*stems: str) -> list[Model]:
        paths = [root / f"{stem}.onnx" for stem in stems]
        return [read_body(str(path)).model for path in paths] if all(map(Path.is_file, paths)) else []

    if parts := models("unet/model", "vae_decoder/model", "text_encoder/model"):
        return _Diffusion(*parts, *models("text_encoder_2/model"))
    for stems in _DECODERS:
        found = models(*stems)
        if found and is_decoder(found[0], found[-1]):
            encoder = models("encoder_model")
            return _Translation(*encoder, found[0], found[-1]) if encoder else Generation(found[0], found[-1])
    return None
