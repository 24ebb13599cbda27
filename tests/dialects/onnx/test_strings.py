import pytest

from tests.dialects.onnx.oracle import Input, agree_op, mixed


def text(*shape):
    return Input(list(shape), "object")


def test_elementwise():
    mixed(agree_op("StringConcat", text("a", 2), text("b")))
    agree_op("RegexFullMatch", text("a", 2), pattern="a.*")


@pytest.mark.parametrize("attributes", [{}, {"maxsplit": 0}, {"delimiter": ","}])
def test_split(attributes):
    agree_op("StringSplit", text("a"), outputs=2, **attributes)


@pytest.mark.parametrize("attributes", [{}, {"stopwords": ["a b"]}])
def test_normalizer(attributes):
    attributes |= {"locale": "C", "is_case_sensitive": 1}
    mixed(agree_op("StringNormalizer", text(1, "a"), **attributes))
    agree_op("StringNormalizer", text(2, "a"), valid=False, **attributes)


@pytest.mark.parametrize("shape", [["a"], ["a", "b"]])
def test_tf_idf(shape):
    grams = {"ngram_counts": [0], "ngram_indexes": [4, 1], "pool_int64s": [0, 1]}
    lengths = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0}
    agree_op("TfIdfVectorizer", Input(shape, "int64"), mode="TF", **grams, **lengths)
