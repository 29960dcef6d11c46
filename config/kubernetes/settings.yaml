# A plain ConfigMap, because a generated one gets a new name on each change, which restarts the pods.
apiVersion: v1
kind: ConfigMap
metadata:
  name: guard
data:
  guard.yaml: |
    # shadow measures everything and changes nothing; start there, then enforce.
    mode: shadow
    upstream:
      url: http://llm:8000/v1
    # To score on a rerank server, and load no reranker here:
    # gate:
    #   url: http://reranker:8000
    #   api: tei
    #   model: BAAI/bge-reranker-v2-m3
    #   min_score: 0.05
    # To ask a judge, and load no entailment model here (checker: upstream asks the bot's own LLM instead):
    # faithfulness:
    #   checker: judge
    # judge:
    #   base_url: http://llm:8000/v1
    #   model: your-model
