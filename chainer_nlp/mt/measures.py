"""Translation scores, by sacreBLEU, which is imported only when there is something to score."""

from collections.abc import Sequence

from chainer_nlp.text.spelling import as_meant
from chainer_nlp.text.tokenizers import choose_tokenizer


def bleu_tokenizer(references: Sequence[str]) -> str:
    """Tokenised text is scored as it stands, unspaced text by characters, and other raw text as is usual."""
    return {"space": "none", "char": "char", "subword": "13a"}[choose_tokenizer(references)]


def bleu(outputs: list[str], references: Sequence[str], tokenize: str) -> float:
    import sacrebleu

    return (
        sacrebleu.BLEU(tokenize=tokenize, force=True)
        .corpus_score(as_meant(outputs), [as_meant(list(references))])
        .score
    )


def chrf(outputs: list[str], references: Sequence[str]) -> float:
    import sacrebleu

    return sacrebleu.CHRF().corpus_score(as_meant(outputs), [as_meant(list(references))]).score
