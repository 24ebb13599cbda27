# Fault: Llama 3's heads are divided among the GPUs, and its 8 key heads run out before its 32 query heads do.
name: tensor-parallel-gqa

dims:
  batch: 1..64
  seq: 1..8192
  gpus: {in: [1, 2, 4, 8, 16]}
  hidden: 4096
  head: 128

inputs:
  x: [batch, seq, hidden]

params:  # one GPU's shards
  wq: [32 * head / gpus, hidden]
  wk: [8 * head / gpus, hidden]
  wv: [8 * head / gpus, hidden]
  wo: [hidden, 32 * head / gpus]

graph:
  q: linear(x, wq).unflatten(2, [-1, head]).transpose(1, 2)
  k: linear(x, wk).unflatten(2, [-1, head]).transpose(1, 2)
  v: linear(x, wv).unflatten(2, [-1, head]).transpose(1, 2)
  mixed: attention(q, repeat_interleave(k, 4, 1), repeat_interleave(v, 4, 1))
  y: linear(mixed.transpose(1, 2).flatten(2), wo)

outputs:
  y: [batch, seq, hidden]
