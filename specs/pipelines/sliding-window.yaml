# Only the last 256 positions are kept, so the loop can run for ever.
model: models/decoder.yaml
dims: {batch: 1..8, prompt: 1..1024, steps: 1..}
inputs:
  ids: {shape: [batch, prompt], values: 0..999}
  cache: [batch, 0, 64]
loop:
  calls: steps
  feed:
    cache: present[:, -256:]
  inputs:
    ids: {shape: [batch, 1], values: 0..999}
