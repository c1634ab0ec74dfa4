"""Translation scores, by sacreBLEU, which is imported only when there is something to score."""

from chainer_nlp.text.tokenizers import choose_tokenizer


def bleu_tokenizer(references: list[str]) -> str:
    """Tokenised text is scored as it stands, unspaced text by characters, and other raw text as is usual."""
    return {"space": "none", "char": "char", "subword": "13a"}[choose_tokenizer(references)]


def bleu(outputs: list[str], references: list[str], tokenize: str) -> float:
    import sacrebleu

    return sacrebleu.BLEU(tokenize=tokenize, force=True).corpus_score(outputs, [references]).score


def chrf(outputs: list[str], references: list[str]) -> float:
    import sacrebleu

    return sacrebleu.CHRF().corpus_score(outputs, [references]).score
