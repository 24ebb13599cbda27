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
  layer:
    args: [x]
    graph:
      q, k, v: chunk(linear(layer_norm(x, affine=True), out=3 * hidden), 3, axis=-1)
      h: x + linear(multi_head_attention(q, k, v, heads), out=hidden)
      y: h + linear(gelu(linear(layer_norm(h, affine=True), out=4 * hidden)), out=hidden)
    returns: y

graph:
  patches: conv2d(images, out=hidden, kernel=patch, stride=patch)
  tokens: concat([expand(class_token, [batch, 1, hidden]), patches.flatten(2).transpose(1, 2)], axis=1)
  grid: position_table[:, 1:].transpose(1, 2).reshape([1, hidden, 14, 14])
  resized: interpolate(grid, size=[H // patch, W // patch], mode="bicubic")
  positions: concat([position_table[:, :1], resized.flatten(2).transpose(1, 2)], axis=1)
  encoded: repeat(layer, 12, tokens + positions)
  logits: linear(layer_norm(encoded, affine=True)[:, 0], out=1000)

outputs:
  encoded: [batch, 1 + (H // patch) * (W // patch), hidden]
  logits: [batch, 1000]
