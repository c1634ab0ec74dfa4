"""The article's encoder-decoder. Prints its translations of a few sentences after each epoch."""

from typing import Any

import chainer
import chainer.functions as F
import chainer.links as L

from legacy_samples import scripting
from legacy_samples.function_set import FunctionSet
from legacy_samples.scripting import END_OF_SENTENCE
from legacy_samples.trainer import train

MAX_WORDS = 100  # a model that has not learnt to stop would go on for ever


def make_model(src_vocab: int, src_embed: int, hidden: int, trg_embed: int, trg_vocab: int) -> FunctionSet:
    gates = 4 * hidden  # an LSTM takes a candidate and three gates for each unit
    return FunctionSet(
        w_xi=L.EmbedID(src_vocab, src_embed),  # a source word into its embedding i
        w_ip=L.Linear(src_embed, gates),  # i into the encoder p
        w_pp=L.Linear(hidden, gates),  # p into itself, one word later
        w_pq=L.Linear(hidden, gates),  # the last p into the decoder q
        w_yq=L.EmbedID(trg_vocab, gates),  # the word just written into q
        w_qq=L.Linear(hidden, gates),  # q into itself, one word later
        w_qj=L.Linear(hidden, trg_embed),  # q into the output embedding j
        w_jy=L.Linear(trg_embed, trg_vocab),  # j into a score for every target word
    )


def forward(src_sentence: list[int], trg_sentence: list[int], model: FunctionSet, training: bool) -> Any:
    """In training, the loss of `trg_sentence`. Otherwise the model's own translation, as ids."""
    xp = model.xp  # NumPy or CuPy
    c = p = chainer.Variable(xp.zeros((1, model.w_pp.in_size), xp.float32))

    for word in reversed(src_sentence):
        # i_n = tanh(W_xi x_n);  p_n = LSTM(W_ip i_n + W_pp p_(n-1))
        i = F.tanh(model.w_xi(xp.array([word], xp.int32)))
        c, p = F.lstm(c, model.w_ip(i) + model.w_pp(p))

    # q_1 = LSTM(W_pq p_|w|). The cell c carries on from the encoder.
    c, q = F.lstm(c, model.w_pq(p))

    if training:
        # The decoder reads back the reference's words, and each adds to the loss.
        accum_loss = chainer.Variable(xp.zeros((), xp.float32))
        for word in [*trg_sentence, END_OF_SENTENCE]:
            # j_m = tanh(W_qj q_m);  y_m = softmax(W_jy j_m)
            j = F.tanh(model.w_qj(q))
            t = xp.array([word], xp.int32)
            accum_loss += F.softmax_cross_entropy(model.w_jy(j), t)
            # q_(m+1) = LSTM(W_yq y_m + W_qq q_m)
            c, q = F.lstm(c, model.w_yq(t) + model.w_qq(q))
        return accum_loss

    # The decoder reads back its own words. The likeliest has the highest score, so no softmax is needed.
    hypothesis: list[int] = []
    while len(hypothesis) < MAX_WORDS:
        j = F.tanh(model.w_qj(q))
        word = int(model.w_jy(j).array.argmax())
        if word == END_OF_SENTENCE:
            break
        hypothesis.append(word)
        c, q = F.lstm(c, model.w_yq(xp.array([word], xp.int32)) + model.w_qq(q))
    return hypothesis


def main() -> None:
    parser = scripting.parser_for(__doc__, "source", "target")
    parser.add_argument("--embed", type=int, default=100, help="width of both embeddings")
    parser.add_argument("--probe", help="sentences to translate; if none, the first three of the source")
    args = scripting.start(parser)
    sources, targets = scripting.read_sentences(args.source), scripting.read_sentences(args.target)
    if len(sources) != len(targets) or not sources:
        raise SystemExit(f"{args.source} has {len(sources)} lines and {args.target} has {len(targets)}")
    sources, targets = sources[: args.sentences], targets[: args.sentences]
    src_words, trg_words = scripting.Words(sources, args.vocab), scripting.Words(targets, args.vocab)
    pairs = list(zip(map(src_words.to_ids, sources), map(trg_words.to_ids, targets), strict=True))
    probes = scripting.read_sentences(args.probe) if args.probe else sources[:3]
    model = make_model(len(src_words.names), args.embed, args.hidden, args.embed, len(trg_words.names))
    model.to_device(args.device)

    for probe in probes:
        print("input:", *probe)
    for epoch in range(1, args.epochs + 1):
        loss = train(pairs, model, lambda pair: forward(pair[0], pair[1], model, training=True))
        print(f"epoch {epoch}: loss {loss / len(pairs):.2f} a sentence")
        for probe in probes:
            with chainer.no_backprop_mode():
                output = forward(src_words.to_ids(probe), [], model, training=False)
            print(f"{epoch}: {trg_words.to_text(output)}", flush=True)


if __name__ == "__main__":
    main()
