"""The article's RNN language model. Prints the perplexity of the training text after each epoch."""

import math

import chainer
import chainer.functions as F
import chainer.links as L

from legacy_samples import scripting
from legacy_samples.function_set import FunctionSet
from legacy_samples.trainer import train


def make_model(vocab_size: int, hidden_size: int) -> FunctionSet:
    return FunctionSet(
        w_xh=L.EmbedID(vocab_size, hidden_size),  # a word into the hidden layer
        w_hh=L.Linear(hidden_size, hidden_size),  # the hidden layer into itself, one word later
        w_hy=L.Linear(hidden_size, vocab_size),  # the hidden layer into a score for every word
    )


def forward(sentence: list[int], model: FunctionSet) -> tuple[float, chainer.Variable]:
    """The sentence's log probability, and its negative as a loss to differentiate."""
    xp = model.xp  # NumPy or CuPy
    h = chainer.Variable(xp.zeros((1, model.w_hh.out_size), xp.float32))
    accum_loss = chainer.Variable(xp.zeros((), xp.float32))

    for word in sentence:
        x = xp.array([word], xp.int32)
        # y_n = softmax(W_hy h_n), scored before the word is read.
        accum_loss += F.softmax_cross_entropy(model.w_hy(h), x)
        # h_n = tanh(W_xh x_n + W_hh h_(n-1))
        h = F.tanh(model.w_xh(x) + model.w_hh(h))

    return -float(accum_loss.array), accum_loss


def main() -> None:
    args = scripting.start(scripting.parser_for(__doc__, "text"))
    text = [sentence for sentence in scripting.read_sentences(args.text, args.sentences) if sentence]
    if not text:
        raise SystemExit(f"{args.text}: the corpus is empty")
    words = scripting.Words(text, args.vocab)
    sentences = [[*words.to_ids(sentence), scripting.END_OF_SENTENCE] for sentence in text]
    model = make_model(len(words.names), args.hidden).to_device(args.device)

    for epoch in range(1, args.epochs + 1):
        loss = train(sentences, model, lambda sentence: forward(sentence, model)[1])
        print(f"{epoch}: perplexity {math.exp(loss / sum(map(len, sentences))):.2f}", flush=True)


if __name__ == "__main__":
    main()
