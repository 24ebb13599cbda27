# Code of the kinds that real networks have, with dims too wide to try each value.
chunked_attention: &sequence
  dims: {a: [1, 2], b: [1, 4096]}
  inputs: {x: [a, b, 4]}
  forward: |
    outputs = []
    for start in range(0, b, 4):
        end = min(start + 4, b)
        scores = x[:, start:end] @ x[:, :end].transpose(1, 2) / math.sqrt(x.size(-1))
        outputs.append(scores.softmax(-1) @ x[:, :end])
    return torch.cat(outputs, 1) + x
chunks_drop_the_rest: {<<: *sequence, forward: "return torch.cat([x[:, n * 4:(n + 1) * 4] for n in range(b // 4)], 1) + x"}
chunks_by_ceiling: {<<: *sequence, forward: "return torch.cat([x[:, n * 4:n * 4 + 4] for n in range(math.ceil(b / 4))], 1) + x"}
chunks_written_in_place:
  <<: *sequence
  forward: |
    y = torch.empty_like(x)
    for start in range(0, b, 4):
        y[:, start:start + 4] = x[:, start:start + 4].relu()
    return y
stacked_windows: {<<: *sequence, forward: "return torch.stack([x[:, t:t + 3] for t in range(0, b - 1, 2)])"}
windows_by_while:
  <<: *sequence
  forward: |
    start, outputs = 0, []
    while start < b:
        outputs.append(x[:, start:start + 4].mean(1))
        start += 4
    return torch.stack(outputs, 1)
two_layer_cells:
  <<: *sequence
  init: self.cells = nn.ModuleList(nn.LSTMCell(4, 4) for _ in range(2))
  forward: |
    states, outputs = [None, None], []
    for t in range(b):
        h = x[:, t]
        for n, cell in enumerate(self.cells):
            states[n] = cell(h, states[n])
            h = states[n][0]
        outputs.append(h.unsqueeze(1))
    return torch.cat(outputs, 1)
both_directions:
  <<: *sequence
  init: self.cell = nn.RNNCell(4, 2)
  forward: |
    forth, back, h = [], [], None
    for t in range(b):
        h = self.cell(x[:, t], h)
        forth.append(h)
    for t in range(b - 1, -1, -1):
        h = self.cell(x[:, t], h)
        back.insert(0, h)
    return torch.cat([torch.stack(forth, 1), torch.stack(back, 1)], -1)
scan_with_a_gate_table:
  <<: *sequence
  init: self.decay = nn.Parameter(torch.ones(10, 4))
  forward: |
    h, ys = x.new_zeros(a, 4), []
    for t in range(b):
        h = self.decay[t] * h + x[:, t]
        ys.append(h)
    return torch.stack(ys, 1)
decoding_with_a_cache:
  <<: *sequence
  init: self.positions = nn.Embedding(12, 4)
  forward: |
    cache = None
    for t in range(b):
        step = x[:, t:t + 1] + self.positions(torch.tensor([t]))
        cache = step if cache is None else torch.cat([cache, step], 1)
    return cache
greedy_decoding:
  <<: *sequence
  init: self.embed, self.head = nn.Embedding(7, 4), nn.Linear(4, 7)
  forward: |
    token, logits = torch.zeros(a, dtype=torch.long), []
    for t in range(b):
        logits.append(self.head(self.embed(token) + x[:, t]))
        token = logits[-1].argmax(-1)
    return torch.stack(logits, 1)
truncated_history:
  <<: *sequence
  forward: |
    h = x[:, 0]
    for t in range(b):
        h = h + x[:, t]
        if (t + 1) % 4 == 0:
            h = h.detach()
    return h
pairs_in_a_list:
  <<: *sequence
  dims: {a: [1, 2], b: [1, 16]}
  forward: |
    means, tops = zip(*[(step.mean(-1), step.amax(-1)) for step in x.unbind(1)])
    return torch.stack(means, 1) + torch.stack(tops, 1)
doubling_scan:
  <<: *sequence
  forward: |
    for level in range(math.ceil(math.log2(b))):
        step = 2**level
        x = torch.cat([x[:, :step], x[:, step:] + x[:, :-step]], 1)
    return x
dilations_until_the_length:
  <<: *sequence
  forward: |
    step = 1
    while step < b:
        x = x + F.pad(x, (0, 0, step, 0))[:, :b]
        step *= 2
    return x
padded_to_a_power_of_two: {<<: *sequence, forward: "return torch.fft.rfft(x, n=1 << (2 * b - 1).bit_length(), dim=1)"}
padded_by_numpy: {<<: *sequence, forward: "n = int(2 ** np.ceil(np.log2(b)))\nreturn F.pad(x, (0, 0, 0, n - b))"}
tokens_to_a_square: {<<: *sequence, dims: {a: [1, 2], b: [1, 200]}, forward: "side = int(b**0.5)\nreturn x.transpose(1, 2).reshape(a, 4, side, side)"}
tokens_to_a_rounded_square: {<<: *sequence, forward: "side = round(math.sqrt(b))\nreturn x.reshape(a, side, -1, 4)"}
share_that_is_kept: {<<: *sequence, forward: "return x[..., 0].topk(int(b * (1 - 0.75)) or 1).values, x[:, :max(1, round(0.15 * b))]"}
three_shares: {<<: *sequence, dims: {a: [1, 2], b: [1, 300]}, forward: "return x.split([int(b * 0.6), int(b * 0.2), math.ceil(b * 0.2)], 1)"}
resampled: {<<: *sequence, forward: "return x[:, :int(b * 16000 / 22050)], zeros(math.ceil(b / 44100 * 16000))"}
largest_divisor: {<<: *sequence, forward: "n = next(n for n in (8, 4, 2, 1) if b % n == 0)\nreturn x.view(a, n, -1)"}
groups_by_descent: {<<: *sequence, forward: "n = 6\nwhile b % n:\n    n -= 1\nreturn x.view(a, n, -1).sum(1).sum(1)"}
buckets:
  <<: *sequence
  top: import bisect
  forward: |
    sizes = [4, 8, 12]
    return F.pad(x, (0, 0, 0, sizes[bisect.bisect_left(sizes, b)] - b))
table_from_numpy: {expect: unknown, <<: *sequence, forward: "return x + torch.from_numpy(np.sin(np.arange(b))).float()[:, None]"}
index_from_a_range: {<<: *sequence, forward: "return x[:, list(range(0, b, 2))], x[:, torch.tensor(range(b))]"}
sample_by_sample:
  dims: {a: [1, 4096], b: [1, 4096]}
  inputs: {x: [a, b, 4]}
  init: self.fc = nn.Linear(4, 2)
  forward: return torch.stack([self.fc(each).mean(0) for each in x])
ghost_batches:
  dims: {a: [1, 4096], b: [1, 1]}
  init: self.norm = nn.BatchNorm1d(1)
  training: true
  forward: return torch.cat([self.norm(each) for each in x.chunk(int(np.ceil(a / 4)))])
tiles: &image
  dims: {a: [1, 512], b: [1, 512]}
  inputs: {x: [1, 2, a, b]}
  forward: |
    rows = []
    for top in range(0, a, 4):
        row = []
        for left in range(0, b, 4):
            row.append(x[..., top:top + 4, left:left + 4].relu())
        rows.append(torch.cat(row, -1))
    return torch.cat(rows, -2)
same_padding:
  <<: *image
  init: self.conv = nn.Conv2d(2, 2, 3, 2)
  forward: |
    pads = [max((math.ceil(n / 2) - 1) * 2 + 3 - n, 0) for n in x.shape[-2:]]
    if any(pads):
        x = F.pad(x, [pads[1] // 2, pads[1] - pads[1] // 2, pads[0] // 2, pads[0] - pads[0] // 2])
    return self.conv(x)
shorter_side: {expect: unknown, <<: *image, forward: "scale = 8 / min(a, b)\nreturn F.interpolate(x, size=[int(n * scale + 0.5) for n in (a, b)]).mean((2, 3))"}
aspect_ratio: {<<: *image, forward: "assert 0.5 <= a / b <= 2.0 and max(a, b) / min(a, b) < 1.7\nreturn x"}
sizes_by_map: {<<: *image, forward: "h, w = map(int, x.shape[2:])\nreturn x.view(2, h * w), zeros(tuple(map(lambda n: n // 2, (h, w))))"}
sizes_as_a_tensor: {<<: *image, forward: "h, w = (torch.tensor(x.shape[2:]) // 2).tolist()\nreturn x[..., :h, :w]"}
size_of_a_size: {<<: *image, forward: "return x.view(torch.Size([2, a * b])), zeros(torch.Size([a, b]).numel())"}
lazy_head: {<<: *image, init: "self.conv, self.fc = nn.LazyConv2d(2, 3, 2), nn.LazyLinear(2)", forward: "return self.fc(self.conv(x).flatten(1))"}
head_by_resolution: {<<: *image, dims: {a: [1, 32], b: [1, 2]}, init: "self.heads = nn.ModuleDict({'4': nn.Identity(), '8': nn.ReLU()})", forward: "return self.heads[str(a)](x)"}
pyramid:
  <<: *image
  forward: |
    levels = []
    while min(x.shape[-2:]) >= 4:
        x = F.avg_pool2d(x, 2)
        levels.append(x.mean((2, 3)))
    return sum(levels) / len(levels)
tokens_to_the_next_square: {<<: *sequence, forward: "side = math.ceil(math.sqrt(b))\nreturn F.pad(x, (0, 0, 0, side * side - b)).view(a, side, side, 4)"}
token_leaves_the_table:
  <<: *sequence
  init: self.embed = nn.Embedding(9, 4)
  expect: unknown
  forward: |
    position = torch.zeros(a, dtype=torch.long)
    for t in range(b):
        x = x + self.embed(position)[:, None]
        position = position + 1
    return x
