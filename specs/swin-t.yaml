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
  dense:
    args: [x, width]
    graph:
      y: linear(x, param([width, x.shape[-1]]), param([width]))
    returns: y

  norm:
    args: [x]
    graph:
      y: layer_norm(x, param([x.shape[-1]]), param([x.shape[-1]]))
    returns: y

  partition:  # [n, rows, columns, width] to [n * windows, area, width]
    args: [x]
    graph:
      tiles: reshape(x, [x.shape[0], x.shape[1] // window, window, x.shape[2] // window, window, x.shape[3]])
      y: tiles.transpose(2, 3).reshape([-1, area, x.shape[3]])
    returns: y

  window_attention:
    args: [x, heads, shift, offsets]
    graph:
      width: x.shape[3]
      padded: pad(x, [0, 0, 0, -x.shape[2] % window, 0, -x.shape[1] % window])
      rows: padded.shape[1]
      columns: padded.shape[2]
      windows: partition(roll(padded, [-shift, -shift], [1, 2]))
      q, k, v: dense(windows, 3 * width).reshape([-1, area, 3, heads, width // heads]).permute([2, 0, 3, 1, 4]).unbind(0)
      position_bias: embedding(param([(2 * window - 1) ** 2, heads]), offsets).permute([2, 0, 1])
      # Cells that the shift has wrapped round do not attend to their new neighbours.
      regions: 2 * (arange(rows) >= rows - shift)[:, None] + (arange(columns) >= columns - shift)
      labels: partition(regions[None, :, :, None])
      mask: -100.0 * (labels != labels.transpose(1, 2))
      scores: (q @ k.transpose(2, 3) * (width // heads) ** -0.5 + position_bias).reshape([batch, -1, heads, area, area])
      weights: softmax(scores + mask[:, None]).flatten(0, 1)
      mixed: dense((weights @ v).transpose(1, 2).flatten(2), width)
      tiles: mixed.reshape([batch, rows // window, columns // window, window, window, width]).transpose(2, 3)
      y: roll(tiles.reshape(padded.shape), [shift, shift], [1, 2])[:, :x.shape[1], :x.shape[2]]
    returns: y

  layer:
    args: [x, heads, offsets]
    index: i
    graph:
      h: x + window_attention(norm(x), heads, (i % 2) * (window // 2), offsets)
      y: h + dense(gelu(dense(norm(h), 4 * x.shape[3])), x.shape[3])
    returns: y

  merge:
    args: [x]
    graph:
      even: pad(x, [0, 0, 0, x.shape[2] % 2, 0, x.shape[1] % 2])
      corners: concat([even[:, ::2, ::2], even[:, 1::2, ::2], even[:, ::2, 1::2], even[:, 1::2, 1::2]], axis=-1)
      y: linear(norm(corners), param([2 * x.shape[3], 4 * x.shape[3]]))
    returns: y

graph:
  # Where each pair of a window's cells finds its bias, by their relative position.
  cells: (arange(window)[:, None] * (2 * window - 1) + arange(window)).flatten()
  relative: cells[:, None] - cells + 2 * window * (window - 1)
  patches: norm(conv2d(images, param([96, 3, 4, 4]), param([96]), stride=4).permute([0, 2, 3, 1]))
  stage1: repeat(layer, 2, patches, 3, relative)
  stage2: repeat(layer, 2, merge(stage1), 6, relative)
  stage3: repeat(layer, 6, merge(stage2), 12, relative)
  stage4: repeat(layer, 2, merge(stage3), 24, relative)
  logits: dense(mean(norm(stage4), axis=[1, 2]), 1000)

outputs:
  stage4: [batch, ceildiv(H // 4, 8), ceildiv(W // 4, 8), 768]
  logits: [batch, 1000]
