"""A real LangServe app and its own client. Runs in the examples' environment."""

import json
import socket
import sys

import uvicorn
from fastapi import FastAPI
from langchain_classic.chains import create_retrieval_chain
from langchain_classic.chains.combine_documents import create_stuff_documents_chain
from langchain_community.retrievers import BM25Retriever
from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.prompts import ChatPromptTemplate
from langserve import RemoteRunnable, add_routes
from pydantic import BaseModel


class Question(BaseModel):
    input: str


class Answer(BaseModel):
    answer: str
    context: list[Document]


def serve(passage, answer):
    prompt = ChatPromptTemplate.from_template("{context}\n{input}")
    writer = create_stuff_documents_chain(FakeListChatModel(responses=[answer]), prompt)
    chain = create_retrieval_chain(BM25Retriever.from_texts([passage]), writer)
    app = FastAPI()
    add_routes(app, chain.with_types(input_type=Question, output_type=Answer), path="/rag")
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


def ask(url, *questions):
    chain = RemoteRunnable(url)
    for question in questions:
        whole, chunks = chain.invoke({"input": question}), list(chain.stream({"input": question}))
        streamed = "".join(chunk.get("answer", "") for chunk in chunks)
        print(json.dumps([whole["answer"], streamed, len(whole["context"])]))


{"serve": serve, "ask": ask}[sys.argv[1]](*sys.argv[2:])
