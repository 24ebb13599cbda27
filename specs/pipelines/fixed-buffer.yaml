# The cache keeps its size, and each call writes one row of it, at a position that counts on and wraps round.
dims: {batch: 1..8, steps: 1..}
inputs:
  x: [batch, 1, 64]
  buffer: [batch, 512, 64]
  position: {shape: [batch, 1], dtype: i64, value: 0}
graph:
  written: scatter(buffer, 1, position[:, :, None].expand(batch, 1, 64), x)
  y: softmax(x @ written.mT, axis=-1) @ written
loop:
  calls: steps
  feed:
    buffer: written
    position: (position + 1) % 512
