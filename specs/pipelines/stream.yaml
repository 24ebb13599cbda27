# Audio comes in chunks of any length. Each call takes the whole frames, and leaves the rest to the next.
dims: {steps: 1..}
inputs:
  chunk: [1, 1, samples]
  rest: [1, 1, 240]
params: {filters: [80, 1, 400]}
graph:
  whole: concat([rest, chunk], axis=2)
  frames: conv1d(whole, filters, stride=160)
  left: whole[:, :, 160 * frames.shape[2]:]
loop:
  calls: steps
  dims: {samples: 160..16000}
  feed: {rest: left}
