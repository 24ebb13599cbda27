# The 18-layer 3-D ResNet for Kinetics-400 clips (torchvision's r3d_18): 33,371,472 parameters.
name: r3d-18

dims:
  batch: 1..64
  frames: 1..64
  H: 32..256
  W: 32..256

inputs:
  clips: [batch, 3, frames, H, W]

blocks:
  conv_norm:
    args: [x, width, kernel, stride]
    graph:
      h: conv3d(x, out=width, kernel=kernel, stride=stride, padding=kernel // 2, bias=False)
      y: batch_norm(h, affine=True)
    returns: y

  residual:
    args: [x, width, stride]
    graph:
      shortcut: x if stride == 1 else conv_norm(x, width, 1, stride)
      y: relu(shortcut + conv_norm(relu(conv_norm(x, width, 3, stride)), width, 3, 1))
    returns: y

  stage:
    args: [x, width, stride]
    graph:
      y: residual(residual(x, width, stride), width, 1)
    returns: y

graph:
  stem: conv3d(clips, out=64, kernel=[3, 7, 7], stride=[1, 2, 2], padding=[1, 3, 3], bias=False)
  c2: stage(relu(batch_norm(stem, affine=True)), 64, 1)
  c3: stage(c2, 128, 2)
  c4: stage(c3, 256, 2)
  c5: stage(c4, 512, 2)
  logits: linear(global_avg_pool(c5).flatten(1), out=400)

outputs:
  c5: [batch, 512, ceildiv(frames, 8), ceildiv(H, 16), ceildiv(W, 16)]
  logits: [batch, 400]
