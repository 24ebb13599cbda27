model: decoder.py:Decoder
args: {vocab: 100, context: 256}
constants: {causal: true}
dims: {batch: 1..8, seq: 1..256}
inputs:
  ids: {shape: [batch, seq], dtype: i64, values: 0..99}
outputs:
  output.logits: [batch, seq, 100]
