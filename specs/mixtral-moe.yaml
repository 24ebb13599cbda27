# One mixture-of-experts layer of Mixtral 8x7B (MixtralSparseMoeBlock): 1,409,318,912 parameters.
# The router sends each token to two of eight experts, so the data decides how many tokens an expert gets.
name: mixtral-moe

dims:
  batch: 1..64
  seq: 1..32768
  hidden: 4096
  inner: 14336
  experts: 8

inputs:
  x: {shape: [batch, seq, hidden], dtype: bf16}

blocks:
  dense:
    args: [x, width]
    graph:
      y: linear(x, out=width, bias=False)
    returns: y

  expert:
    args: [total, tokens, shares, chosen]
    index: e
    graph:
      rows, slots: nonzero(chosen == e).unbind(1)
      own: take(tokens, rows)
      answer: dense(silu(dense(own, inner)) * dense(own, inner), hidden)
      share: gather(take(shares, rows), 1, slots[:, None])
      y: total + scatter(zeros(total.shape, bf16), 0, rows[:, None].expand([-1, hidden]), answer * share)
    returns: y

graph:
  tokens: flatten_leading(x)
  best, chosen: topk(softmax(dense(tokens, experts)), 2)
  shares: best / sum(best, axis=-1, keepdims=True)
  mixed: repeat(expert, experts, zeros(tokens.shape, bf16), tokens, shares, chosen)
  y: reshape(mixed, x.shape)

outputs:
  y: {shape: [batch, seq, hidden], dtype: bf16}
