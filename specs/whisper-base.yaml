# Whisper base, multilingual, with a head tied to the token table: 72,593,920 parameters, counting the
# encoder's fixed sinusoids as Hugging Face does. Audio may be shorter than the usual 3000 frames (30 s).
name: whisper-base

dims:
  batch: 1..64
  frames: 1..3000
  seq: 1..448
  mels: 80
  hidden: 512
  heads: 8
  vocab: 51865

inputs:
  spectrogram: [batch, mels, frames]
  ids: {shape: [batch, seq], dtype: i64, values: 0..51864}

params:
  audio_positions: [1500, hidden]
  text_positions: [448, hidden]
  token_table: [vocab, hidden]

blocks:
  dense:
    args: [x, width]
    graph:
      y: linear(x, param([width, x.shape[-1]]), param([width]))
    returns: y

  norm:
    args: [x]
    graph:
      y: layer_norm(x, param([hidden]), param([hidden]))
    returns: y

  attend:
    args: [x, source, mask]
    graph:
      k: linear(source, param([hidden, hidden]))  # the keys have no bias
      y: dense(multi_head_attention(dense(x, hidden), k, dense(source, hidden), heads, mask), hidden)
    returns: y

  feed_forward:
    args: [x]
    graph:
      y: x + dense(gelu(dense(norm(x), 4 * hidden)), hidden)
    returns: y

  encoder_layer:
    args: [x]
    graph:
      normed: norm(x)
      y: feed_forward(x + attend(normed, normed, None))
    returns: y

  decoder_layer:
    args: [x, memory, mask]
    graph:
      normed: norm(x)
      h: x + attend(normed, normed, mask)
      y: feed_forward(h + attend(norm(h), memory, None))
    returns: y

graph:
  widened: gelu(conv1d(spectrogram, param([hidden, mels, 3]), param([hidden]), padding=1))
  halved: gelu(conv1d(widened, param([hidden, hidden, 3]), param([hidden]), stride=2, padding=1))
  audio: halved.transpose(1, 2) + audio_positions[:halved.shape[2]]
  encoded: norm(repeat(encoder_layer, 6, audio))
  text: embedding(token_table, ids) + text_positions[:seq]
  decoded: norm(repeat(decoder_layer, 6, text, encoded, tril(ones([seq, seq], bool))))
  logits: linear(decoded, token_table)

outputs:
  encoded: [batch, ceildiv(frames, 2), hidden]
  logits: [batch, seq, vocab]
