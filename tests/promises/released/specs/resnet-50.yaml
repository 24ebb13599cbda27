# ResNet-50 v1.5 for ImageNet, in inference (torchvision's resnet50): 25,557,032 parameters.
name: resnet-50

dims:
  batch: 1..256
  H: 32..1024
  W: 32..1024

inputs:
  images: [batch, 3, H, W]

blocks:
  conv_norm:
    args: [x, width, kernel, stride]
    graph:
      h: conv2d(x, out=width, kernel=kernel, stride=stride, padding=kernel // 2, bias=False)
      y: batch_norm(h, affine=True)
    returns: y

  bottleneck:
    args: [x, width, stride]
    graph:
      narrowed: relu(conv_norm(x, width, 1, 1))
      mixed: relu(conv_norm(narrowed, width, 3, stride))
      y: conv_norm(mixed, 4 * width, 1, 1)
    returns: y

  residual:
    args: [x, width]
    graph:
      y: relu(x + bottleneck(x, width, 1))
    returns: y

  stage:
    args: [x, width, stride, depth]
    graph:
      projected: relu(conv_norm(x, 4 * width, 1, stride) + bottleneck(x, width, stride))
      y: repeat(residual, depth - 1, projected, width)
    returns: y

graph:
  stem: max_pool2d(relu(conv_norm(images, 64, 7, 2)), 3, stride=2, padding=1)
  c2: stage(stem, 64, 1, 3)
  c3: stage(c2, 128, 2, 4)
  c4: stage(c3, 256, 2, 6)
  c5: stage(c4, 512, 2, 3)
  pooled: flatten(adaptive_avg_pool2d(c5, 1), 1)
  logits: linear(pooled, out=1000)

outputs:
  c5: [batch, 2048, ceildiv(H, 32), ceildiv(W, 32)]
  logits: [batch, 1000]
