# Fault: the decoder joins each skip connection without padding, so an odd size comes back one short.
name: unet-without-padding

dims:
  batch: 1..32
  H: 16..1024
  W: 16..1024

inputs:
  images: [batch, 3, H, W]

blocks:
  conv:
    args: [x, width]
    graph:
      y: relu(conv2d(x, param([width, x.shape[1], 3, 3]), param([width]), padding=1))
    returns: y

  encode:
    args: [x, width]
    graph:
      down: max_pool2d(x, 2)
      y: conv(conv(down, width), width)
    returns: y

  decode:
    args: [x, skip, width]
    graph:
      up: conv_transpose2d(x, param([2 * width, width, 2, 2]), param([width]), stride=2)
      joined: concat([up, skip], axis=1)
      y: conv(conv(joined, width), width)
    returns: y

graph:
  e1: conv(conv(images, 64), 64)
  e2: encode(e1, 128)
  e3: encode(e2, 256)
  e4: encode(e3, 512)
  bottom: encode(e4, 1024)
  d4: decode(bottom, e4, 512)
  d3: decode(d4, e3, 256)
  d2: decode(d3, e2, 128)
  d1: decode(d2, e1, 64)
  logits: conv2d(d1, param([2, 64, 1, 1]), param([2]))

outputs:
  logits: [batch, 2, H, W]
