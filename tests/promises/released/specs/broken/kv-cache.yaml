# Fault: the causal mask covers the new tokens only. That works for a prompt (past = 0), and by broadcasting
# for one token at a time, so it is first seen when a long prompt is fed in chunks.
name: kv-cache-with-square-mask

dims:
  batch: 1..64
  seq: 1..1024
  past: 0..1023
  heads: 12
  head: 64

inputs:
  x: [batch, seq, heads * head]
  past_keys: [batch, heads, past, head]
  past_values: [batch, heads, past, head]

graph:
  qkv: linear(x, param([3 * heads * head, heads * head]))
  q, k, v: qkv.reshape([batch, seq, 3, heads, head]).permute([2, 0, 3, 1, 4]).unbind(0)
  keys: concat([past_keys, k], axis=2)
  values: concat([past_values, v], axis=2)
  scores: q @ keys.transpose(2, 3) * head ** -0.5
  future: triu(ones([seq, seq], bool), 1)
  masked: masked_fill(scores, future, -1e9)
  y: (softmax(masked) @ values).transpose(1, 2).flatten(2)

outputs:
  y: [batch, seq, heads * head]
