# ViT-B/16 for ImageNet (timm's vit_base_patch16_224): 86,567,656 parameters.
# Its 14 x 14 grid of positions is resized to the image's, so any size works.
name: vit-b16

dims:
  batch: 1..256
  H: 16..1024
  W: 16..1024
  hidden: 768
  heads: 12
  patch: 16

inputs:
  images: [batch, 3, H, W]

params:
  class_token: [1, 1, hidden]
  position_table: [1, 197, hidden]

blocks:
  dense:
    args: [x, width]
    graph:
      y: linear(x, param([width, x.shape[-1]]), param([width]))
    returns: y

  norm:
    args: [x]
    graph:
      y: layer_norm(x, param([hidden]), param([hidden]))
    returns: y

  layer:
    args: [x]
    graph:
      q, k, v: chunk(dense(norm(x), 3 * hidden), 3, axis=-1)
      h: x + dense(multi_head_attention(q, k, v, heads), hidden)
      y: h + dense(gelu(dense(norm(h), 4 * hidden)), hidden)
    returns: y

graph:
  patches: conv2d(images, param([hidden, 3, patch, patch]), param([hidden]), stride=patch)
  tokens: concat([expand(class_token, [batch, 1, hidden]), patches.flatten(2).transpose(1, 2)], axis=1)
  grid: position_table[:, 1:].transpose(1, 2).reshape([1, hidden, 14, 14])
  resized: interpolate(grid, size=[H // patch, W // patch], mode="bicubic")
  positions: concat([position_table[:, :1], resized.flatten(2).transpose(1, 2)], axis=1)
  encoded: repeat(layer, 12, tokens + positions)
  logits: dense(norm(encoded)[:, 0], 1000)

outputs:
  encoded: [batch, 1 + (H // patch) * (W // patch), hidden]
  logits: [batch, 1000]
