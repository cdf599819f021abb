"""A search over sentences, on the embedding model all-MiniLM-L6-v2.

Nobody can write down the 384 numbers of an embedding. But the other sentences in a batch must not
turn it, and a polite word must not change which answer a question finds. The first run downloads
the model (90 MB) from the Hugging Face Hub.
"""

import functools

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from hypothesis import strategies as st
from tokenizers import Padding, Tokenizer

import morph
from morph import comparators

MODEL = "Xenova/all-MiniLM-L6-v2"
ANSWERS = {
    "How do I reset my password?": "Choose a new password from the sign-in page.",
    "When will my parcel arrive?": "Delivery takes two to four working days.",
    "Can I get a refund?": "We pay your money back within thirty days.",
    "Is the shop open on Sunday?": "Our opening hours are nine to five, every day of the week.",
    "Do you take credit cards?": "You can pay by Visa, Mastercard or bank transfer.",
}


@functools.cache
def model():
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = Padding()  # to the longest sentence of a batch
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    weights = hf_hub_download(MODEL, "onnx/model.onnx")
    return tokenizer.compile(), onnxruntime.InferenceSession(weights, options)


def embed(sentences, fault=None):
    """Return a row for each sentence: the mean of its tokens' vectors."""
    tokenizer, session = model()
    encoded = tokenizer.encode_batch(sentences)
    ids = np.array([sentence.ids for sentence in encoded], np.int64)
    mask = np.array([sentence.attention_mask for sentence in encoded], np.int64)
    if fault == "keeps only the first tokens":
        ids, mask = ids[:, :6], mask[:, :6]
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    tokens = session.run(None, inputs)[0]
    if fault == "averages over the padding":
        return tokens.mean(axis=1)
    return tokens.mean(axis=1, where=mask[..., None] == 1)


@functools.cache
def index():
    vectors = embed(list(ANSWERS.values()))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def scores(question, fault=None):
    """Return how well each answer suits a question."""
    return index() @ embed([question], fault)[0]


QUESTIONS = st.sampled_from(list(ANSWERS))
BATCHES = st.lists(QUESTIONS, min_size=1, max_size=2)
LONG = "I ordered a lamp and two chairs last week, and I would like to know where they are now."
RELATIONS = {
    "other sentences": morph.Relation(
        "other sentences",
        follow=lambda source: source.but(sentences=[*source["sentences"], LONG]),
        expect=lambda few, more: comparators.cosine(0.9999)(few.output, more.output[:-1]),
    ),
    "politeness": morph.Relation(
        "politeness",
        draw={"greeting": morph.each(["Hello!", "Sorry to bother you."])},
        follow=lambda source, greeting: source.but(question=f"{greeting} {source['question']}"),
        expect=morph.same(comparators.top(1)),
    ),
}
ENGINE = morph.Engine(max_examples=10, max_calls=40)


@ENGINE.holds(RELATIONS["other sentences"], sentences=BATCHES)
def test_the_embeddings(sentences):
    return embed(sentences)


@ENGINE.holds(RELATIONS["politeness"], question=QUESTIONS)
def test_the_search(question):
    return scores(question)


@pytest.mark.parametrize(
    ("subject", "fault", "relation", "sources"),
    [
        (embed, "averages over the padding", "other sentences", {"sentences": BATCHES}),
        (scores, "keeps only the first tokens", "politeness", {"question": QUESTIONS}),
    ],
)
def test_a_seeded_fault_is_caught(subject, fault, relation, sources):
    faulty = functools.partial(subject, fault=fault)
    assert ENGINE.check(faulty, RELATIONS[relation], **sources)[relation].status == "violated"
