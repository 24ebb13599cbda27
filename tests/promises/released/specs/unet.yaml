# A U-Net of the original widths, 64 to 1024, in its usual modern form: padded convolutions without bias,
# batch norm, and transposed convolutions. RGB in, two classes out: 31,037,698 parameters.
name: unet

dims:
  batch: 1..32
  H: 16..1024
  W: 16..1024
  classes: 2

inputs:
  images: [batch, 3, H, W]

blocks:
  conv:
    args: [x, width]
    graph:
      y: relu(batch_norm(conv2d(x, out=width, kernel=3, padding=1, bias=False), affine=True))
    returns: y

  down:
    args: [x, width]
    graph:
      y: conv(conv(max_pool2d(x, 2), width), width)
    returns: y

  up:
    args: [x, skip, width]
    graph:
      doubled: conv_transpose2d(x, out=width, kernel=2, stride=2)
      # Pooling drops the last row or column of an odd size: put it back.
      padded: pad(doubled, [0, skip.shape[3] - doubled.shape[3], 0, skip.shape[2] - doubled.shape[2]])
      joined: concat([padded, skip], axis=1)
      y: conv(conv(joined, width), width)
    returns: y

graph:
  e1: conv(conv(images, 64), 64)
  e2: down(e1, 128)
  e3: down(e2, 256)
  e4: down(e3, 512)
  bottom: down(e4, 1024)
  d4: up(bottom, e4, 512)
  d3: up(d4, e3, 256)
  d2: up(d3, e2, 128)
  d1: up(d2, e1, 64)
  logits: conv2d(d1, out=classes, kernel=1)

outputs:
  logits: [batch, classes, H, W]
