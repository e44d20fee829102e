description: auto-small on topics in another language
extends: _suite.yaml
minutes_a_run: 0.1
# A recipe that reads no target cannot see its language, so the baselines are given the model that
# auto-small turns to. Their scores would otherwise flatter adaptation.
recipes:
  logistic: &multilingual
    overrides: {encoder.model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}
  auto-small-source: *multilingual
domains:
  topics-english: shifts/topics-english.csv
  topics-german: shifts/topics-german.csv
  topics-chinese: shifts/topics-chinese.csv
  topics-hindi: shifts/topics-hindi.csv
pairs: [topics-english:topics-german, topics-english:topics-chinese, topics-english:topics-hindi]
