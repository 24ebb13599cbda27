# One decoding step of Llama 3 8B with 4-bit weights and a paged KV cache, as an inference server runs it. Each group
# of 128 weights in a layer has a scale: with those, 8,084,787,200 parameters. The server writes the cache's `entries`.
name: int4-decoder

dims:
  batch: 1..256
  context: 1..8192
  blocks: 1..65536
  block_size: {in: [8, 16, 32]}
  layers: 32
  hidden: 4096
  heads: 32
  kv_heads: 8
  head: hidden // heads
  inner: 14336
  vocab: 128256

inputs:
  ids: {shape: [batch], dtype: i64, values: 0..128255}
  rotation: {shape: [2, batch, 1, head], dtype: f16}  # the cosines and sines of each token's position
  cache: {shape: [layers, 2, blocks, block_size, kv_heads, head], dtype: f16}
  block_table: {shape: [batch, ceildiv(context, block_size)], dtype: i32, values: 0..blocks - 1}
  lengths: {shape: [batch], dtype: i32, values: 1..context}

params:
  token_table: {shape: [vocab, hidden], dtype: f16}

blocks:
  dense:
    args: [x, width]
    graph:
      y: linear(x, dequantize(param([width, x.shape[-1]], i4), dtype=f16, block_size=128))
    returns: y

  rotate:
    args: [x, rotation]
    graph:
      low, high: chunk(x, 2, axis=-1)
      y: x * rotation[0] + concat([-high, low], axis=-1) * rotation[1]
    returns: y

  layer:
    args: [x, entries, rotation, cache, block_table, lengths]
    index: i
    graph:
      qkv: dense(rms_norm(x, affine=True), (heads + 2 * kv_heads) * head).unflatten(1, [-1, head])
      q, k, v: split(qkv, [heads, kv_heads, kv_heads], axis=1)
      mixed: paged_attention(rotate(q, rotation), cache[i, 0], cache[i, 1], block_table, lengths)
      h: x + dense(mixed.flatten(1), hidden)
      gate, up: chunk(dense(rms_norm(h, affine=True), 2 * inner), 2, axis=-1)
      y: h + dense(silu(gate) * up, hidden)
      grown: concat([entries, stack([rotate(k, rotation), v])[None]])
    returns: [y, grown]

graph:
  empty: zeros([0, 2, batch, kv_heads, head], f16)
  decoded, entries: repeat(layer, layers, embedding(token_table, ids), empty, rotation, cache, block_table, lengths)
  logits: linear(rms_norm(decoded, affine=True), out=vocab, bias=False)

outputs:
  logits: {shape: [batch, vocab], dtype: f16}
  entries: [layers, 2, batch, kv_heads, head]
