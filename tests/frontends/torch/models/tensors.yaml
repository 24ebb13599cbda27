# Autograd's refusals, custom functions, einops, and what data decides.
parameter_in_place: &weight
  init: self.w = nn.Parameter(torch.ones(12))
  forward: return self.w[:b].add_(x[0]) if b > 4 else x
parameter_without_grad: {<<: *weight, forward: "with torch.no_grad():\n    self.w[:b].add_(x[0])\nreturn self.w"}
parameter_through_data: {<<: *weight, forward: "self.w.data[:b] = x[0]\nself.w.detach().mul_(2)\nreturn self.w"}
piece_in_place: {<<: *weight, forward: "return (x * self.w[:b]).chunk(2, 1)[0].relu_() if b > 4 else x.chunk(2, 1)[0].relu_()"}
piece_without_gradient_gets_one: {<<: *weight, forward: "return x.unbind(0)[0].add_(self.w[:b]) if b > 4 else x"}
row_in_place: {<<: *weight, forward: "for row in x * self.w[:b] if b > 4 else x:\n    row += 1\nreturn x"}
unsafe_piece: {<<: *weight, forward: "return (x * self.w[:b]).unsafe_chunk(2, 1)[0].relu_()"}
view_from_no_grad: {<<: *weight, forward: "y = x * self.w[:b]\nwith torch.no_grad():\n    v = y[0]\nreturn v.mul_(2) if b > 4 else v"}
reshape_may_copy: {<<: *weight, forward: "return self.w.view(3, 4)[:a, :b].reshape(-1).add_(1)"}
leaf_or_not: {<<: *weight, forward: "y = self.w if b > 4 else self.w * 2\nreturn y.add_(1) if b < 3 else y"}
leaf_or_not_in_a_submodule:
  top: "class Pick(nn.Module):\n    def forward(self, w, n): return w if n > 4 else w * 2"
  init: self.w = nn.Parameter(torch.ones(12)); self.pick = Pick()
  forward: return self.pick(self.w, b).add_(1)
same_object_from_a_submodule:
  expect: unknown
  top: "class Pick(nn.Module):\n    def forward(self, x): return x if x.shape[1] > 4 else x * 2"
  init: self.pick = Pick()
  forward: |
    self.pick(x).unsqueeze_(0)
    return zeros(1 + (self.pick(x) is x), x.ndim)
inference_mode: {<<: *weight, forward: "with torch.inference_mode():\n    y = x * 2\nreturn y.add_(1) if b > 4 else y"}
inference_tensor_is_saved: {expect: unknown, <<: *weight, forward: "with torch.inference_mode():\n    y = x * 2\nreturn y * self.w[:b] if b > 4 else y"}
autocast: {init: "self.fc = nn.Linear(4, 4)", forward: "with torch.autocast('cpu'):\n    y = self.fc(x[:, :4])\nreturn self.fc(y) if b > 6 else y"}
autocast_turned_off: {init: "self.fc = nn.Linear(4, 4)", forward: "with torch.autocast('cpu', enabled=False):\n    return self.fc(x)"}
out_argument: {<<: *weight, forward: "return torch.add(x[0], self.w[:b] if b > 4 else 1, out=torch.empty(b))"}
gradient_in_the_call: {expect: unknown, forward: "x.requires_grad_()\nreturn torch.autograd.grad(x.sum(), x)"}
vmap: {expect: unknown, forward: "return torch.vmap(lambda row: row.view(-1, 2))(x)"}
custom_function: &function
  top: |
    class Pairs(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, n):
            ctx.save_for_backward(x)
            ctx.shape = x.shape
            return x.view(-1, n)
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mark_dirty(x)
            return x.mul_(2)
    class Top(torch.autograd.Function):
        @staticmethod
        def forward(x): return x.sum(), x * 2
        @staticmethod
        def setup_context(ctx, inputs, output): ctx.mark_non_differentiable(output[1])
  init: self.w = nn.Parameter(torch.ones(1))
  forward: return Pairs.apply(x * self.w, 2)
view_from_a_function: {<<: *function, forward: "return Pairs.apply(x * self.w if b > 4 else x, 1).relu_()"}
function_in_place: {<<: *function, forward: "return Double.apply(x * self.w).relu_()"}
function_in_place_on_a_leaf: {<<: *function, forward: "return Double.apply(self.w if b > 4 else x)"}
not_differentiable: {<<: *function, forward: "return zeros(1 + Top.apply(x * self.w)[1].requires_grad)"}
checkpoint: {init: "self.fc = nn.Linear(4, 4)", top: from torch.utils.checkpoint import checkpoint, forward: "return checkpoint(self.fc, x, use_reentrant=True), checkpoint(self.fc, x, use_reentrant=False)"}
einops_rearrange: &einops
  needs: einops
  top: import einops; from einops.layers.torch import Rearrange
  dims: {a: [1, 3], b: [1, 100000]}
  forward: return einops.rearrange(x, "a (n k) -> (a n) k", k=4)
einops_with_a_size: {<<: *einops, forward: 'return einops.rearrange(x.flatten(), "(a b) -> b a", a=a)'}
einops_reduce: {<<: *einops, forward: 'return einops.reduce(x, "a (n 2) -> n", "max"), einops.repeat(x, "a b -> a b c", c=b)'}
einops_layer: {<<: *einops, init: 'self.layer = Rearrange("a (n k) -> a k n", k=3)', forward: return self.layer(x)}
einops_pack: {<<: *einops, forward: "y, parts = einops.pack([x, x[:, 0]], 'a *')\nreturn einops.unpack(y, parts, 'a *')"}
einops_einsum: {<<: *einops, forward: 'return einops.einsum(x, x, "i j, j k -> i k"), zeros(einops.parse_shape(x, "a b")["b"])'}
item_as_a_size: &ids
  inputs: {x: [a, b], n: {shape: [a], values: [1, 5]}}
  draws: 4
  forward: return x[:, :n.max().item()]
item_as_an_index: {expect: loose, <<: *ids, forward: "return x[:, n[0].item()]"}
item_in_range: {expect: loose, <<: *ids, forward: "return torch.stack([x[:, t] for t in range(n[0])])"}
item_read_twice: {<<: *ids, forward: "return zeros(int(n.max())) + zeros(n.max().item())"}
lengths_as_a_list: {<<: *ids, forward: "return torch.cat([x[i, :k] for i, k in enumerate(n.tolist())])"}
assert_on_ids: {expect: loose, <<: *ids, forward: "assert n.max() <= b\nreturn x"}
assert_on_all: {<<: *ids, forward: "assert (n >= 1).all()\nreturn x"}
branch_on_data: &data {draws: 4, forward: "return x.relu() if x.sum() > 0 else x.t()"}
one_side_fails: {expect: unknown, <<: *data, forward: "return x.view(-1, 2) if x.mean() > 0 else x"}
one_side_fails_by_item: {expect: unknown, <<: *data, forward: "return x.view(-1, 2) if x.mean().item() > 0 else x"}
same_test_twice: {<<: *data, forward: "s = x.sum().item()\nif s > 0:\n    x = x.t()\nif s > 0:\n    x = x.t()\nreturn x + zeros(a, b)"}
impossible_branch: {<<: *data, expect: unknown, forward: "return x.view(-1, 2) if x.abs().sum() < 0 else x"}
guard_against_nan: {<<: *data, forward: "if torch.isnan(x).any():\n    x = torch.nan_to_num(x)\nreturn x"}
loss_as_a_float: {<<: *data, forward: "self.loss = round(float(x.mean()), 3)\nself.text = f'{x.mean():.2f}'\nreturn x * x.std().item()"}
divided_by_data: {<<: *data, expect: unknown, forward: "return x * (1 / x.relu().sum().item())"}
masked: {<<: *data, forward: "return x[x > 0].max()"}
masked_if_any: {<<: *data, forward: "y = x[x > 0]\nreturn y.max() if len(y) else x.max()"}
until_it_converges: {<<: *data, forward: "for _ in range(5):\n    x = x / 2\n    if x.abs().max() < 1:\n        break\nreturn x"}
ambiguous_truth: return x if x[0] else x
tensor_attributes: |
  assert x.device.type == "cpu" and not x.is_cuda and x.is_floating_point() and x.grad is None and x.layout == torch.strided
  return zeros(x.nbytes, x.element_size(), x.T.shape[0], x.stride(0), len(x.type())), x.new(b, 2), torch.Tensor(a, b)
strides: return zeros(x.t().is_contiguous() + 1, x[:, ::2].is_contiguous() + 1), x.as_strided((b,), (1,))
in_a_tensor:
  expect: loose
  forward: return zeros(1 + (3 in torch.arange(b)))
reversed_tensor: return reversed(x)
legacy_constructors: return torch.LongTensor([a, b]), torch.FloatTensor(a, b), torch.autograd.Variable(x)
distribution: return torch.distributions.Normal(x, 1.0, validate_args=False).rsample((2,))
scripted:
  top: "@torch.jit.script\ndef pairs(x): return x.view(-1, 2) if x.size(1) > 4 else x"
  forward: return pairs(x)
check_function: |
  torch._check(b != 4)
  torch._assert(b != 6, "six")
  return x
caught_failure_that_data_decides:
  <<: *data
  expect: unknown
  forward: |
    try:
        return x[x > 0].max()
    except Exception:
        return x.max()
view_changed_without_grad_is_used:
  <<: *weight
  forward: |
    with torch.no_grad():
        v = self.w[:b]
        v.zero_()
    return v * 2 if b > 4 else x
number_assigned_to_an_expanded_tensor: "y = x[:1].expand(a, -1)\ny[:, :2] = 0\nreturn y"
