"""A Haystack RAG pipeline. Only the base URL points at the guard."""

import os

# Haystack reads this as it is imported.
os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"

from haystack import Document, Pipeline
from haystack.components.builders import ChatPromptBuilder
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
from haystack.dataclasses import ChatMessage
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack.utils import Secret
from options import API_KEY, read_options

# Haystack has no built-in prompt. This has the layout of the one in its first tutorial.
TEMPLATE = """
Answer the question from the information below.

Context:
{% for document in documents %}
    {{ document.content }}
{% endfor %}

Question: {{ question }}
Answer:
"""

options = read_options(__doc__)
store = InMemoryDocumentStore()
store.write_documents([Document(content=text) for text in dict.fromkeys(options.texts)])
llm = OpenAIChatGenerator(
    api_base_url=options.base_url, model=options.model, api_key=Secret.from_token(API_KEY)
)

pipeline = Pipeline()
pipeline.add_component("retriever", InMemoryBM25Retriever(store, top_k=3))
pipeline.add_component("prompt", ChatPromptBuilder([ChatMessage.from_user(TEMPLATE)], required_variables="*"))
pipeline.add_component("llm", llm)
pipeline.connect("retriever.documents", "prompt.documents")
pipeline.connect("prompt.prompt", "llm.messages")

for question in options.questions:
    result = pipeline.run({"retriever": {"query": question}, "prompt": {"question": question}})
    print(result["llm"]["replies"][0].text)
