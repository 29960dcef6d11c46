# Every key can also be set as GUARD_SECTION__KEY, such as GUARD_GATE__MIN_SCORE.
# This file holds the common ones.

# shadow measures everything and changes nothing; start there, then enforce. off only forwards.
mode: enforce

# abstain; retry: ask the model once more; trim: cut the unsupported sentences; flag: mark them.
on_failure: abstain

upstream:
  # Your LLM's base URL, such as http://localhost:11434/v1, or your app's.
  url: null
  # model: between your app and its LLM. app: between your users and your app.
  kind: model

abstain:
  phrase: "I don't know based on the provided documents."
  # Keep a refusal's "ask the people team" after the phrase, where the passages support it.
  keep_pointer: false

prompts:
  # Your app's prompt, with {context} and {question}. The common layouts need none.
  template: null
  # pass or refuse a model request in which no passages can be found.
  unrecognised: pass

gate:
  enabled: true
  # The lowest reranker score that passes. null is the default for the default model.
  min_score: null
  # Below it, verify: call the model if the passages may be of use, and check its reply strictly. Or abstain.
  below: null
  # Also stop questions that are on topic and not answered. Slower; the score is then from 0 to 1.
  reader: false

citation:
  enabled: true
  # model: the LLM must quote. guard: the guard finds the sentence, for models too small to quote.
  source: model
  # none; footnotes: end the answer with its sources; field: add them to the reply as data.
  show: none
  keep_quote: false
  # Links, addresses, phone numbers and names in code must be in the passages. null: as `enabled`.
  literals: null

faithfulness:
  # off, monitor (checked after replying) or enforce (checked first).
  mode: monitor
  # upstream is recommended: your own LLM checks each answer, in a second call on the request's key.
  # local costs no tokens. cascade asks an LLM only where local is in doubt. judge asks the LLM below.
  checker: local
  # A cheaper model of your upstream to judge with. null is the request's own.
  upstream_model: null

# Any OpenAI-compatible server. Give its key as GUARD_JUDGE__API_KEY.
judge:
  base_url: null
  model: null

streaming:
  # hold: send the answer once all of it is checked. sentence: send each sentence once it is.
  release: hold

# For upstream.kind app: JSONPath into your app's own request and reply.
app:
  routes: [/chat]
  question: $.question
  answer: $.answer
  passages: $.sources[*].text

store:
  # Or postgresql://user:password@host/name.
  url: sqlite:///guard.db
  # Days until users' text is deleted. Scores and labels stay.
  text_days: 30
  # Replace e-mail addresses and phone, card, bank and national numbers in what is stored.
  mask: false

audit:
  # The share of requests drawn at random for labelling. With little traffic, use 1.
  rate: 0.1

server:
  host: 127.0.0.1
  port: 8080
  workers: 1

# Metrics, health checks and review. Away from loopback, set a token.
admin:
  host: 127.0.0.1
  port: 8081
  token: null
