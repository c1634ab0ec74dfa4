"""Translation scores, by sacreBLEU."""

import sacrebleu


def bleu(outputs: list[str], references: list[str]) -> float:
    return sacrebleu.BLEU(tokenize="none", force=True).corpus_score(outputs, [references]).score


def chrf(outputs: list[str], references: list[str]) -> float:
    return sacrebleu.CHRF().corpus_score(outputs, [references]).score
