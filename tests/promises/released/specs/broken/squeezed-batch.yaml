# Fault: a bare squeeze after pooling also drops the batch axis, when the last batch has one image.
name: squeezed-batch

dims:
  batch: 1..256
  H: 7..32
  W: 7..32

inputs:
  features: [batch, 2048, H, W]
  metadata: [batch, 16]

graph:
  pooled: squeeze(adaptive_avg_pool2d(features, 1))
  joined: concat([pooled, metadata], axis=-1)
  logits: linear(joined, param([10, 2064]), param([10]))

outputs:
  logits: [batch, 10]
