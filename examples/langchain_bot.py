"""LangChain's RetrievalQA with its stock prompt. Only the base URL points at the guard."""

import re

from langchain_classic.chains import RetrievalQA
from langchain_community.retrievers import BM25Retriever
from langchain_openai import ChatOpenAI
from langsmith import tracing_context
from options import API_KEY, read_options

options = read_options(__doc__)
retriever = BM25Retriever.from_texts(
    options.texts, k=3, preprocess_func=lambda text: re.findall(r"\w+", text.lower())
)
llm = ChatOpenAI(base_url=options.base_url, model=options.model, api_key=API_KEY)
chain = RetrievalQA.from_chain_type(llm, retriever=retriever)

with tracing_context(enabled=False):
    for question in options.questions:
        print(chain.invoke(question)["result"])
