"""Ops on text."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.onnx.checks import between, require_word
from shapez3.dialects.onnx.operands import INDICES
from shapez3.dialects.onnx.rule_table import free, rule
from shapez3.dialects.promotion import require_dtype, same_dtype
from shapez3.shape_rules.axes import require_rank
from shapez3.shape_rules.broadcasting import broadcast
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import data_symbol, require


@rule("StringConcat", since=20, flops=free)
def string_concat(a: Tensor, b: Tensor) -> Tensor:
    return Tensor(broadcast(a.shape, b.shape), require_dtype(same_dtype(a, b), [DType.STRING]))


@rule("RegexFullMatch", since=20, ignores="pattern", flops=free)
def regex_full_match(x: Tensor) -> Tensor:
    require_dtype(x.dtype, [DType.STRING])
    return Tensor(x.shape, DType.BOOL)


@rule("StringSplit", since=20, flops=free)
def string_split(x: Tensor, *, delimiter: str = "", maxsplit: int = -1) -> list[Tensor]:
    require_dtype(x.dtype, [DType.STRING])
    what, most = f"the most pieces that a string in `{x.name}` has", maxsplit + 1 if maxsplit >= 0 else None
    pieces = data_symbol(what, 0, most, key=("pieces", x, delimiter, most))
    counts = Tensor(x.shape, DType.I64, between("the number of pieces in a string", 0, pieces))
    return [Tensor((*x.shape, pieces), DType.STRING), counts]


@rule("StringNormalizer", since=10, ignores="locale is_case_sensitive", flops=free)
def string_normalizer(x: Tensor, *, stopwords: Sequence[str] = (), case_change_action: str = "NONE") -> Tensor:
    require_dtype(x.dtype, [DType.STRING])
    require_word(case_change_action, "LOWER UPPER NONE", "case_change_action")
    require_rank(x, 1, 2)
    require(x.rank == 1 or x.shape[0] == 1, "shape", "the input must be one row of words, but is {}", x)
    words = x.shape[-1]
    require(words >= 1, "empty", "there are no words in {}", x)
    kept = data_symbol(f"the number of words in `{x.name}` that are no stop words", 1, words) if stopwords else words
    return Tensor((*x.shape[:-1], kept), DType.STRING)


@rule("TfIdfVectorizer", since=9, ignores="weights ngram_counts pool_int64s pool_strings", flops=free)
def tf_idf_vectorizer(
    x: Tensor,
    *,
    mode: str,
    ngram_indexes: Sequence[int],
    min_gram_length: int,
    max_gram_length: int,
    max_skip_count: int,
) -> Tensor:
    require_dtype(x.dtype, (DType.STRING, *INDICES))
    require_word(mode, "TF IDF TFIDF", "mode")
    fits = 1 <= min_gram_length <= max_gram_length and max_skip_count >= 0 and min(ngram_indexes, default=-1) >= 0
    require(fits, "attribute", "the lengths, the skips or the indexes of the n-grams are out of range")
    require_rank(x, 1, 2)
    require(x.rank == 1 or x.shape[0] >= 1, "empty", "the batch is empty in {}", x)
    return Tensor((*x.shape[:-1], max(ngram_indexes) + 1), DType.F32)
