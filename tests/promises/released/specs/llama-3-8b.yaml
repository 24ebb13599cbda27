# Llama 3 8B, with grouped-query attention, rotary positions and its own head: 8,030,261,248 parameters.
name: llama-3-8b

dims:
  batch: 1..64
  seq: 1..8192
  hidden: 4096
  heads: 32
  kv_heads: 8
  head: hidden // heads
  inner: 14336
  vocab: 128256

inputs:
  ids: {shape: [batch, seq], dtype: i64, values: 0..128255}

params:
  token_table: {shape: [vocab, hidden], dtype: bf16}

blocks:
  dense:
    args: [x, width]
    graph:
      y: linear(x, out=width, bias=False)
    returns: y

  project:
    args: [x, count]
    graph:
      y: dense(x, count * head).reshape([batch, seq, count, head]).transpose(1, 2)
    returns: y

  rotate:
    args: [x, cosines, sines]
    graph:
      low, high: chunk(x, 2, axis=-1)
      y: x * cosines + concat([-high, low], axis=-1) * sines
    returns: y

  layer:
    args: [x, cosines, sines, mask]
    graph:
      normed: rms_norm(x, affine=True)
      q: rotate(project(normed, heads), cosines, sines)
      k: rotate(project(normed, kv_heads), cosines, sines)
      mixed: grouped_query_attention(q, k, project(normed, kv_heads), mask)
      h: x + dense(mixed.transpose(1, 2).flatten(2), hidden)
      g: rms_norm(h, affine=True)
      y: h + dense(silu(dense(g, inner)) * dense(g, inner), hidden)
    returns: y

graph:
  frequencies: 1 / 500000 ** (arange(0, head, 2) / head)
  angles: tile(arange(seq)[:, None] * frequencies, [1, 2])
  causal: tril(ones([seq, seq], bool))
  embedded: embedding(token_table, ids)
  decoded: repeat(layer, 32, embedded, cos(angles).cast(bf16), sin(angles).cast(bf16), causal)
  logits: dense(rms_norm(decoded, affine=True), vocab)

outputs:
  logits: {shape: [batch, seq, vocab], dtype: bf16}
