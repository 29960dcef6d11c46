"""Runs in ragas's own environment: scores the rows on standard input with the verdicts that they carry."""

import asyncio
import json
import sys

from ragas.embeddings.base import BaseRagasEmbedding
from ragas.llms.base import InstructorBaseRagasLLM
from ragas.metrics.collections import AnswerRelevancy, ContextPrecision, ContextRecall, Faithfulness


class Scripted(InstructorBaseRagasLLM):
    def __init__(self, replies):
        self.replies = iter(replies)

    def generate(self, prompt, response_model):
        return response_model(**next(self.replies))

    async def agenerate(self, prompt, response_model):
        return self.generate(prompt, response_model)


class Known(BaseRagasEmbedding):
    def __init__(self, vectors):
        super().__init__()
        self.vectors = vectors

    def embed_text(self, text, **_):
        return self.vectors[text]

    async def aembed_text(self, text, **_):
        return self.vectors[text]


def verdicts(claims, key):
    return [{"statement": claim, "reason": "", key: int(holds)} for claim, holds in claims]


async def scores(row, vectors):
    asked, passages = {"user_input": row["question"]}, {"retrieved_contexts": row["contexts"]}
    answer, reference = {"response": row["answer"]}, {"reference": row["reference"]}
    split = {"statements": [claim for claim, _ in row["claims"]]}
    faithfulness = Faithfulness(Scripted([split, {"statements": verdicts(row["claims"], "verdict")}]))
    written = [{"question": each, "noncommittal": int(row["evasive"])} for each in row["questions"]]
    relevancy = AnswerRelevancy(Scripted(written), Known(vectors))
    precision = ContextPrecision(Scripted({"reason": "", "verdict": int(each)} for each in row["useful"]))
    recall = ContextRecall(Scripted([{"classifications": verdicts(row["needed"], "attributed")}]))
    return {
        "faithfulness": (await faithfulness.ascore(**asked, **answer, **passages)).value,
        "answer_relevancy": (await relevancy.ascore(**asked, **answer)).value,
        "context_precision": (await precision.ascore(**asked, **reference, **passages)).value,
        "context_recall": (await recall.ascore(**asked, **reference, **passages)).value,
    }


if __name__ == "__main__":
    given = json.load(sys.stdin)
    print(json.dumps([asyncio.run(scores(row, given["vectors"])) for row in given["rows"]]))
