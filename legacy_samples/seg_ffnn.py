"""The author's window network, which splits text into words. Prints a few split lines after each epoch."""

import itertools

import chainer
import chainer.functions as F
import chainer.links as L

from legacy_samples import scripting
from legacy_samples.function_set import FunctionSet
from legacy_samples.scripting import END_OF_SENTENCE, START_OF_SENTENCE
from legacy_samples.trainer import train


def make_model(vocab_size: int, context: int, hidden_size: int) -> FunctionSet:
    return FunctionSet(
        w_xh=L.EmbedID(2 * context * vocab_size, hidden_size),  # a block of rows for each place in the window
        w_hy=L.Linear(hidden_size, 1),  # the hidden layer into the gap's score
    )


def forward(letters: list[int], context: int, model: FunctionSet) -> list[chainer.Variable]:
    """A score for each gap between two letters. At 0 or more, a word ends there."""
    xp, vocab_size = model.xp, len(model.w_xh.W) // (2 * context)
    padded = [START_OF_SENTENCE] * (context - 1) + letters + [END_OF_SENTENCE] * (context - 1)
    scores = []
    for gap in range(len(letters) - 1):
        # y = tanh(W_hy tanh(sum_k W_xh[k V + c_k]))
        rows = xp.array([k * vocab_size + padded[gap + k] for k in range(2 * context)], xp.int32)
        h = F.tanh(F.sum(model.w_xh(rows), axis=0, keepdims=True))
        scores.append(F.tanh(model.w_hy(h))[0, 0])
    return scores


def squared_error(scores: list[chainer.Variable], words: list[str]) -> chainer.Variable:
    """From +1 at a boundary and -1 elsewhere."""
    ends = set(itertools.accumulate(map(len, words)))
    return sum((score - (1 if gap in ends else -1)) ** 2 for gap, score in enumerate(scores, 1))


def main() -> None:
    parser = scripting.parser_for(__doc__, "text")
    parser.add_argument("--context", type=int, default=3, help="letters on each side of a gap")
    parser.set_defaults(vocab=2500)
    args = scripting.start(parser)
    text = [words for words in scripting.read_sentences(args.text, args.sentences) if len("".join(words)) > 1]
    if not text:
        raise SystemExit(f"{args.text}: the corpus is empty")
    alphabet = scripting.Words([list("".join(words)) for words in text], args.vocab)
    model = make_model(len(alphabet.names), args.context, args.hidden).to_device(args.device)

    def scores_of(words: list[str]) -> list[chainer.Variable]:
        return forward(alphabet.to_ids(list("".join(words))), args.context, model)

    for epoch in range(1, args.epochs + 1):
        optimizer = chainer.optimizers.AdaGrad(lr=0.01)
        loss = train(text, model, lambda words: squared_error(scores_of(words), words), optimizer, clip=5)
        print(f"epoch {epoch}: loss {loss / len(text):.2f} a sentence")
        for words in text[:3]:
            gaps = [" " if score.array >= 0 else "" for score in scores_of(words)]
            print(f"{epoch}:", "".join(map(str.__add__, "".join(words), [*gaps, ""])), flush=True)


if __name__ == "__main__":
    main()
