# An encoder, and a decoder with two branches. Only the first call projects the source, and the others keep that.
models:
  encode:
    inputs: {audio: [batch, 80, frames]}
    params: {kernel: [64, 80, 3]}
    graph: {encoded: "conv1d(audio, kernel, stride=2, padding=1).mT"}
  decode:
    dims: {length: 1..1500}
    inputs:
      source: [batch, length, 64]
      x: [batch, 1, 64]
      past_self: [batch, 0, 64]
      past_cross: [batch, 0, 64]
    params: {projection: [64, 64]}
    graph:
      use_cache_branch: past_self.shape[1] > 0
      present_self: concat([past_self, x], axis=1)
      present_cross: past_cross if use_cache_branch else source @ projection
      y: softmax(x @ present_cross.mT, axis=-1) @ source
    outputs: [y]
    loop:
      calls: steps
      feed: {past_self: present_self}
      keep: {past_cross: present_cross}
dims: {batch: 1..8, frames: 1..3000, steps: 1..448}
inputs: {audio: [batch, 80, frames]}
graph:
  y: decode(source=encode(audio))
