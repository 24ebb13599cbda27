# One model reads the prompt, and another makes each later call.
model: models/prefill.yaml
dims: {batch: 1..8, prompt: 1..512, steps: 1..513}
inputs:
  ids: {shape: [batch, prompt], values: 0..999}
loop:
  calls: steps
  model: models/decoder.yaml
  feed: {cache: present}
  inputs:
    ids: {shape: [batch, 1], values: 0..999}
