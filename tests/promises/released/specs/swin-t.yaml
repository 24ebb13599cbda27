# Swin-T for ImageNet (torchvision's swin_t): 28,288,354 parameters.
# Feature maps are padded to whole windows before attention, and to even sizes before merging.
name: swin-t

dims:
  batch: 1..64
  H: 32..1024
  W: 32..1024
  window: 7
  area: window * window

inputs:
  images: [batch, 3, H, W]

blocks:
  partition:
    args: [x]
    graph:
      y: rearrange(x, "n (r i) (c j) w -> (n r c) (i j) w", i=window, j=window)
    returns: y

  window_attention:
    args: [x, heads, shift, offsets]
    graph:
      width: x.shape[3]
      padded: pad(x, [0, 0, 0, -x.shape[2] % window, 0, -x.shape[1] % window])
      rows: padded.shape[1]
      columns: padded.shape[2]
      windows: partition(roll(padded, [-shift, -shift], [1, 2]))
      q, k, v: linear(windows, out=3 * width).rearrange("n a (p h d) -> p n h a d", p=3, h=heads).unbind(0)
      position_bias: embedding(param([(2 * window - 1) ** 2, heads]), offsets).permute([2, 0, 1])
      # Cells that the shift has wrapped round do not attend to their new neighbours.
      regions: 2 * (arange(rows) >= rows - shift)[:, None] + (arange(columns) >= columns - shift)
      labels: partition(regions[None, :, :, None])
      mask: -100.0 * (labels != labels.transpose(1, 2))
      scores: (q @ k.transpose(2, 3) * (width // heads) ** -0.5 + position_bias).reshape([batch, -1, heads, area, area])
      weights: softmax(scores + mask[:, None]).flatten(0, 1)
      mixed: linear((weights @ v).transpose(1, 2).flatten(2), out=width)
      tiles: mixed.reshape([batch, rows // window, columns // window, window, window, width]).transpose(2, 3)
      y: roll(tiles.reshape(padded.shape), [shift, shift], [1, 2])[:, :x.shape[1], :x.shape[2]]
    returns: y

  layer:
    args: [x, heads, offsets]
    index: i
    graph:
      h: x + window_attention(layer_norm(x, affine=True), heads, (i % 2) * (window // 2), offsets)
      y: h + linear(gelu(linear(layer_norm(h, affine=True), out=4 * x.shape[3])), out=x.shape[3])
    returns: y

  merge:
    args: [x]
    graph:
      even: pad(x, [0, 0, 0, x.shape[2] % 2, 0, x.shape[1] % 2])
      corners: concat([even[:, ::2, ::2], even[:, 1::2, ::2], even[:, ::2, 1::2], even[:, 1::2, 1::2]], axis=-1)
      y: linear(layer_norm(corners, affine=True), out=2 * x.shape[3], bias=False)
    returns: y

graph:
  # Where each pair of a window's cells finds its bias, by their relative position.
  cells: (arange(window)[:, None] * (2 * window - 1) + arange(window)).flatten()
  relative: cells[:, None] - cells + 2 * window * (window - 1)
  patches: layer_norm(conv2d(images, out=96, kernel=4, stride=4).permute([0, 2, 3, 1]), affine=True)
  stage1: repeat(layer, 2, patches, 3, relative)
  stage2: repeat(layer, 2, merge(stage1), 6, relative)
  stage3: repeat(layer, 6, merge(stage2), 12, relative)
  stage4: repeat(layer, 2, merge(stage3), 24, relative)
  logits: linear(mean(layer_norm(stage4, affine=True), axis=[1, 2]), out=1000)

outputs:
  stage4: [batch, ceildiv(H // 4, 8), ceildiv(W // 4, 8), 768]
  logits: [batch, 1000]
