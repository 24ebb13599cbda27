# GPT-2 small with a KV cache and a head tied to the token table (GPT2LMHeadModel): 124,439,808 parameters.
# One step reads `seq` new tokens after `past` cached ones: past = 0 is the prompt, seq = 1 is decoding.
name: gpt2

dims:
  batch: 1..64
  seq: 1..1024
  past: 0..1023
  layers: 12
  hidden: 768
  heads: 12
  head: hidden // heads
  vocab: 50257

assume:
  - past + seq <= 1024

inputs:
  ids: {shape: [batch, seq], dtype: i64, values: 0..50256}
  cache: [layers, 2, batch, heads, past, head]

params:
  token_table: [vocab, hidden]
  position_table: [1024, hidden]

blocks:
  layer:
    args: [x, new_cache, old_cache, mask]
    index: i
    graph:
      qkv: linear(layer_norm(x, affine=True), out=3 * hidden).rearrange("b s (n h d) -> n b h s d", n=3, h=heads)
      kv: concat([old_cache[i], qkv[1:]], axis=3)
      mixed: attention(qkv[0], kv[0], kv[1], mask).rearrange("b h s d -> b s (h d)")
      h: x + linear(mixed, out=hidden)
      y: h + linear(gelu(linear(layer_norm(h, affine=True), out=4 * hidden)), out=hidden)
      grown: concat([new_cache, kv[None]], axis=0)
    returns: [y, grown]

graph:
  positions: arange(past, past + seq)
  causal: arange(past + seq)[None, :] <= positions[:, None]
  embedded: embedding(token_table, ids) + embedding(position_table, positions)
  empty: zeros([0, 2, batch, heads, past + seq, head])
  decoded, present: repeat(layer, layers, embedded, empty, cache, causal)
  logits: linear(layer_norm(decoded, affine=True), token_table)

outputs:
  logits: [batch, seq, vocab]
  present: [layers, 2, batch, heads, past + seq, head]
