# What published models do with routers, masks and layouts.
counts_of_a_scattered_mask_sum_to_the_choices:
  draws: 4
  forward: |
    chosen = (x.reshape(-1, 1) * torch.arange(-2.0, 2)).topk(2, dim=1).indices
    counts = zeros(a * b, 4).scatter(1, chosen, 1).long().sum(0).tolist()
    return torch.cat(zeros(2 * a * b).split(counts))
counts_of_one_hot_sum_to_the_choices:
  draws: 4
  forward: |
    counts = F.one_hot(x.argmax(0), 3).sum(0).tolist()
    return torch.cat(zeros(b).split(counts))
an_expert_that_none_can_choose_is_not_visited:
  draws: 4
  forward: |
    hit = (F.one_hot(x.argmax(0), 4).sum(0) > 0).nonzero()
    return zeros(3)[hit[:, 0]].sum()
positions_from_a_float_mask: |
  mask = torch.ones(a, b)
  return zeros(7)[(mask.cumsum(1) * mask - 1).long()]
a_padded_float_mask: |
  mask = F.pad(torch.ones(b), (2, 0))
  return zeros(9)[(mask * torch.arange(b + 2)).long()]
a_failure_behind_a_branch_on_data:
  draws: 3
  inputs: {x: {shape: [a, b], values: [0, 1]}}
  forward: |
    kept = None if x.all() else x
    return zeros(7)[x.cumsum(1)], kept is None
each_side_of_a_branch_fails_only_for_the_data_of_the_other:
  draws: 3
  expect: unknown
  dims: {a: [1, 1], b: [1, 1]}
  inputs: {x: {shape: [a, b], values: [0, 1]}}
  forward: |
    table, index = ([zeros(1)], 1 - x) if x.all() else ((zeros(1),), x)
    return table[0][index]
pieces_of_a_split_are_joined_again:
  dims: {a: [1, 2], b: [1, 100000]}
  forward: return torch.cat([piece.relu() for piece in x.split(5, dim=1)], dim=1)
a_view_that_only_splits_needs_no_strides: |
  y = torch.linalg.pinv(zeros(2 * b, a))
  return y.view(a, 2, b)
a_cut_of_a_new_tensor_is_written_whatever_its_strides: |
  y = torch.linalg.pinv(x)
  y[0] = 1
  return y
the_math_kernel_of_attention_gives_a_contiguous_result: |
  q = zeros(a, b, 2, 4).transpose(1, 2)
  with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
      y = F.scaled_dot_product_attention(q, q, q)
  return y.transpose(1, 2).view(a, b, 8)
an_einsum_of_three: return torch.einsum("ij,kj,kl->il", x, x, x)
a_parameter_that_the_call_makes: return nn.Linear(3, 2)(zeros(b, 3))
padding_as_tensorflow_does:
  dims: {a: [1, 300], b: [1, 300]}
  forward: |
    for _ in range(4):
        rows, columns = (1 if size % 2 == 0 else 2 for size in x.shape)
        x = F.max_pool2d(F.pad(x, (0, columns, 0, rows))[None], 3, 2)[0]
    return x
a_list_is_extended_by_a_shape: |
  sizes = [2]
  sizes += x.shape
  return zeros(sizes)
a_submodule_is_given_a_shape:
  top: |
    class Fill(nn.Module):
        def forward(self, size):
            return zeros(size)
  init: self.fill = Fill()
  forward: return self.fill(x.shape[1:])
a_tensor_has_no_attribute_called_value: |
  assert not hasattr(x, "value")
  return x
a_generator_with_no_seed:
  expect: unknown
  forward: return x if np.random.default_rng().random() < 2 else x[0]
a_cached_list_is_changed:
  expect: unknown
  top: |
    @functools.cache
    def seen(size):
        return []
  forward: |
    seen(b).append(1)
    return zeros(len(seen(b)))
