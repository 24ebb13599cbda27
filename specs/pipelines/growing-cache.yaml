# A prompt, and then one token a call. Without the assumption, the positions run out.
model: models/decoder.yaml
dims: {batch: 1..8, prompt: 1..1024, steps: 1..1024}
assume: [prompt + steps <= 1025]
inputs:
  ids: {shape: [batch, prompt], values: 0..999}
  cache: [batch, 0, 64]
loop:
  calls: steps
  feed:
    cache: present
    ids: argmax(logits[:, -1:], axis=-1)
outputs:
  present: [batch, prompt + steps - 1, 64]
