# Three models. The encoder halves the image and the denoiser halves that again, so each side is a multiple of 4.
models:
  encode:
    inputs: {image: [batch, 3, H, W]}
    params: {kernel: [4, 3, 2, 2]}
    graph: {latent: "conv2d(image, kernel, stride=2)"}
  denoise:
    inputs: {sample: [batch, 4, H, W], timestep: {shape: [], dtype: i64, values: 0..999}}
    params: {kernel: [4, 4, 2, 2]}
    graph: {noise: "sample + conv_transpose2d(conv2d(sample, kernel, stride=2), kernel, stride=2)"}
  decode:
    inputs: {latent: [batch, 4, H, W]}
    params: {kernel: [4, 3, 2, 2]}
    graph: {image: "conv_transpose2d(latent, kernel, stride=2)"}
dims:
  batch: 1..4
  H: {min: 4, max: 1024, multiple_of: 4}
  W: {min: 4, max: 1024, multiple_of: 4}
  steps: 1..1000
inputs: {image: [batch, 3, H, W]}
blocks:
  step:
    args: [x]
    index: t
    graph:
      plain, prompted: chunk(denoise(concat([x, x], axis=0), timestep=t), 2, axis=0)
    returns: x - plain - 7.5 * (prompted - plain)
graph:
  restored: decode(repeat(step, steps, encode(image)))
outputs: {restored: [batch, 3, H, W]}
