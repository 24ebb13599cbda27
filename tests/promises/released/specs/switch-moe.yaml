# One mixture-of-experts layer of Switch Transformer (base, 8 experts): 37,754,880 parameters.
# The router sends each token to one expert. An expert has a fixed number of slots, and drops the tokens beyond them.
name: switch-moe

dims:
  batch: 1..64
  seq: 1..512
  hidden: 768
  inner: 3072
  experts: 8
  slots: ceildiv(5 * batch * seq, 4 * experts)  # a capacity factor of 1.25

inputs:
  x: [batch, seq, hidden]

params:
  w_in: [experts, hidden, inner]
  w_out: [experts, inner, hidden]

graph:
  tokens: flatten_leading(x)
  gate, chosen: topk(softmax(linear(tokens, out=experts, bias=False)), 1)
  picked: one_hot(chosen[:, 0], experts)
  place: sum(cumsum(picked, 0) * picked, axis=1) - 1  # in its expert's queue
  dispatch: cast(picked[:, :, None] * (place[:, None, None] == arange(slots)), f32)
  queued: einsum("tes,th->esh", dispatch, tokens)
  answers: relu(queued @ w_in) @ w_out
  y: reshape(einsum("tes,esh->th", dispatch, answers) * gate, x.shape)

outputs:
  queued: [experts, slots, hidden]
  y: [batch, seq, hidden]
