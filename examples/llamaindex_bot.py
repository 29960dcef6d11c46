"""LlamaIndex's query engine with its stock prompt. Only the base URL points at the guard."""

from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.schema import TextNode
from llama_index.llms.openai_like import OpenAILike
from llama_index.retrievers.bm25 import BM25Retriever
from options import API_KEY, read_options

options = read_options(__doc__)
nodes = [TextNode(text=text) for text in options.texts]
retriever = BM25Retriever.from_defaults(nodes=nodes, similarity_top_k=min(3, len(nodes)))
llm = OpenAILike(api_base=options.base_url, model=options.model, api_key=API_KEY, is_chat_model=True)
engine = RetrieverQueryEngine.from_args(retriever, llm=llm)

for question in options.questions:
    print(engine.query(question))
